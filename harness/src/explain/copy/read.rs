//! Reads each file that is found, and then those that it names.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::document::{Error, Node, Syntax};
use super::edit::spliced;
use super::filler::{filler, scrambled};
use super::find::{Finder, Found};
use super::keys::{Keys, agrees};
use super::servers::Target;
use super::source::{Encoding, Source};
use super::variables::{Use, shell};
use super::walk::Walk;
use super::workspace::{self, slashed};
use super::{Config, File, FileFault, FileId, Part, PartId, Spot, Workspace};
use crate::base::raw_bytes;
use crate::base::sandbox_paths::TreePath;
use crate::base::text::sha256;
use crate::layout::{Content, Patch};
use crate::spec::Mechanism;
use crate::spec::client::{Client, Clients};

const MAX_STATE_BYTES: u64 = 64 << 20;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_FILES: usize = 5_000;
const MAX_PARTS: usize = 50_000;

pattern! {
    /// Files that hold logins and keys. No link or import leads into one.
    CREDENTIALS = concat!(
        r"(?i)/\.(ssh|aws|gnupg|kube|docker|azure)/|/(gcloud|gh)/[^/]+$|^/(proc|sys|dev|etc/ssl)/|^/etc/[^/]+$|/(\.env[^/]*|[^/]*\.env|\.?netrc|\.npmrc|\.pypirc|\.pgpass|",
        r"\.git-credentials|id_[a-z0-9]+|[^/]*\.(pem|key|p12)|[^/]*(credentials?|creds|secrets?|tokens?|auth)(\.(json|toml|ya?ml|txt))?)$",
    );
}

pub struct Reader<'a> {
    pub workspace: &'a Workspace,
    pub client: &'a Client,
    pub keys: &'a Keys,
    pub finder: Finder<'a>,
    /// The files that have yet to be read.
    pub documents: VecDeque<Found>,
    pub texts: VecDeque<Found>,
    pub files: Vec<File>,
    pub sources: Vec<Source>,
    pub parts: Vec<Part>,
    pub unexamined: Vec<String>,
    /// Variables and empty folders of the copy that are no file's.
    pub env: BTreeMap<String, String>,
    pub folders: BTreeSet<TreePath>,
    pub links: Vec<(TreePath, TreePath)>,
    /// The files by where they really are.
    pub known: HashMap<PathBuf, FileId>,
    /// The folder of each plugin that a state file lists.
    pub plugins: BTreeMap<String, PathBuf>,
    pub set_by_files: BTreeSet<String>,
    pub uses: Vec<Use>,
    /// Each server's target, as it is and in the copy.
    pub servers: Vec<(PartId, Target, Target)>,
    pub policies: Vec<(Spot, Target)>,
    /// Each server and hook as the user wrote it.
    pub definitions: Vec<(PartId, Value)>,
    /// The hashes of the lines of each instruction or rule file.
    pub lines: BTreeMap<PartId, HashSet<u64>>,
    /// The paths that each text imports or names.
    pub mentions: Vec<(PartId, PathBuf)>,
}

pub fn read(workspace: &Workspace, client: &Client, clients: &Clients) -> Result<Config> {
    let (mut workspace, hints) = (workspace.clone(), &client.explain);
    for (place, folders) in &hints.managed {
        let real =
            workspace.disk().and_then(|disk| folders.iter().map(|folder| disk.join(folder)).find(|real| real.is_dir()));
        real.inspect(|real| workspace.mount(real, place));
    }
    let (mut env, mut moves) = (BTreeMap::new(), Vec::new());
    if let Some((config, folder)) =
        client.config_dir.as_ref().and_then(|config| Some((config, shell(&workspace, &config.variable)?)))
    {
        let folder = workspace.cwd.join(folder);
        let place = workspace.place(&dunce::canonicalize(&folder).unwrap_or(folder))?;
        env.insert(config.variable.clone(), place.absolute());
        for (from, to) in &config.moves {
            moves.push((from.clone(), TreePath::parse(&format!("{place}/{to}"))?));
        }
    }
    let mut reader = Reader {
        workspace: &workspace,
        client,
        keys: &Keys::of(client, clients),
        finder: Finder::new(&workspace, client, &moves),
        env,
        documents: VecDeque::new(),
        texts: VecDeque::new(),
        files: Vec::new(),
        sources: Vec::new(),
        parts: Vec::new(),
        unexamined: Vec::new(),
        folders: BTreeSet::new(),
        links: Vec::new(),
        known: HashMap::new(),
        plugins: BTreeMap::new(),
        set_by_files: BTreeSet::new(),
        uses: Vec::new(),
        servers: Vec::new(),
        policies: Vec::new(),
        mentions: Vec::new(),
        lines: BTreeMap::new(),
        definitions: Vec::new(),
    };
    reader.run(clients)?;
    let Reader { files, parts, unexamined, sources, env, folders, links, .. } = reader;
    let mut fixed = Patch { links, env: env.into_iter().collect(), ..Default::default() };
    let keep =
        folders.iter().filter_map(|folder| Some((TreePath::parse(&format!("{folder}/.keep")).ok()?, String::new())));
    fixed.files = keep.chain(workspace.git_files()?).map(|(path, text)| (path, Content::Text(text))).collect();
    Ok(Config { files, parts, unexamined, sources, fixed, moves, workspace })
}

fn is_text(found: &Found) -> bool {
    found.mechanism.traits().file_per_name
        || found.mechanism == Mechanism::Instructions && Syntax::of(&found.path) != Some(Syntax::Toml)
}

impl Reader<'_> {
    fn run(&mut self, clients: &Clients) -> Result<()> {
        let (workspace, hints) = (self.workspace, &self.client.explain);
        self.finder.all(clients)?.into_iter().for_each(|found| self.queue(found));
        self.own_variables()?;
        while let Some(found) = self.documents.pop_front().or_else(|| self.texts.pop_front()) {
            let path = workspace.short(&found.path);
            if let Err(error) = self.file(&found) {
                self.unexamined.push(format!("{path}, and what it may override: {error:#}"));
            }
            ensure!(self.files.len() <= MAX_FILES, "there are more than the limit of {MAX_FILES} config files");
            ensure!(self.parts.len() <= MAX_PARTS, "{path} takes the config past the limit of {MAX_PARTS} entries");
            if self.documents.is_empty() {
                self.queue_plugins()?;
            }
        }
        self.shell_variables();
        self.match_policies();
        self.carry_approvals();
        self.relate_texts();
        for (pattern, what) in &hints.unexamined {
            let paths = self.finder.paths(pattern);
            self.unexamined
                .extend(paths.filter(|path| path.exists()).map(|path| format!("{what} ({})", workspace.short(&path))));
        }
        let registry = hints.registry.as_ref().filter(|_| workspace.is_windows());
        self.unexamined.extend(registry.map(|key| format!("any policy in the Windows registry ({key})")));
        Ok(())
    }

    pub fn queue(&mut self, found: Found) {
        if is_text(&found) { &mut self.texts } else { &mut self.documents }.push_back(found);
    }

    fn file(&mut self, found: &Found) -> Result<()> {
        let workspace = self.workspace;
        let place = workspace.place(&found.asked)?;
        if self.files.iter().any(|file| file.place.as_ref() == Some(&place)) {
            return Ok(());
        }
        ensure!(
            !found.folder.as_ref().is_some_and(|folder| workspace.is_above_home(folder)),
            "it lies above the home folder"
        );
        let mut file = File {
            path: found.path.clone(),
            place: Some(place.clone()),
            target: None,
            folder: found.folder.as_ref().map(|folder| workspace.place(folder)).transpose()?,
            mechanism: found.mechanism,
            standing: found.standing.clone(),
            args: found.args.iter().map(|arg| workspace.secrets.tokens(arg)).collect(),
            fault: found.fault.clone(),
            quirks: Vec::new(),
        };
        let mut source = Source::empty(self.files.len());
        match workspace.follow(&found.path) {
            _ if found.fault.is_some() => {}
            Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {
                file.fault = Some(FileFault::BrokenLink);
                source.links.push((place.clone(), TreePath::parse(&format!("{place}.gone"))?));
            }
            Err(error) => file.fault = Some(FileFault::Unreadable(error.kind().to_string())),
            Ok(followed) => {
                let mut target = workspace.place(&followed.target)?;
                if followed.links.is_empty() {
                    target = place.clone();
                }
                let mut links = Vec::new();
                for (link, to) in &followed.links {
                    links.push((workspace.place(link)?, workspace.place(to)?));
                }
                // The client's spelling of the name is one more way to the file.
                links.extend((found.asked != found.path).then(|| (place, target.clone())));
                links.retain(|(link, to)| link != to);
                match self.known.get(&followed.target) {
                    Some(&first) => {
                        (source.owner, source.links, file.target) = (first, links, self.files[first].target.clone())
                    }
                    None => match self.bytes(found, &followed.target) {
                        Err(error) => file.fault = Some(FileFault::Unreadable(error.to_string())),
                        Ok(bytes) => {
                            self.known.insert(followed.target.clone(), self.files.len());
                            let is_markdown =
                                found.importer.is_none() && !found.named_by_repo && followed.links.is_empty()
                                    || Syntax::of(&followed.target) == Some(Syntax::Markdown);
                            source = Source { links, ..self.redact(found, &bytes, is_markdown, &mut file) };
                            file.target =
                                Some(target).filter(|_| !matches!(file.fault, Some(FileFault::Unreadable(_))));
                        }
                    },
                }
            }
        }
        self.files.push(file);
        self.sources.push(source);
        Ok(())
    }

    /// A repository may be a stranger's, so its links and names lead to no credentials, and to no settings outside it
    /// but those of the same name.
    fn bytes(&self, found: &Found, target: &Path) -> Result<Vec<u8>> {
        let workspace = self.workspace;
        let is_renamed = target.file_name() != found.path.file_name();
        let is_led = is_renamed || found.importer.is_some() || found.named_by_repo;
        let spelt = target.strip_prefix(&workspace.root).map_or(slashed(target), |rest| format!("./{}", slashed(rest)));
        let is_dotenv = Syntax::of(&found.path) == Some(Syntax::Dotenv) && !is_text(found) && !found.named_by_repo;
        let is_markdown = Syntax::of(target) == Some(Syntax::Markdown);
        let leaves_repo = (found.named_by_repo || workspace.is_in_repo(&found.path)) && !workspace.is_in_repo(target);
        if (is_led || leaves_repo)
            && !is_markdown
            && !(is_dotenv && spelt.contains(".env"))
            && CREDENTIALS.is_match(&spelt)
        {
            bail!("it leads to a file that may hold credentials");
        }
        let is_prose = is_text(found) && Syntax::of(&found.path).is_none_or(|syntax| syntax == Syntax::Markdown)
            || found.mechanism == Mechanism::Instructions;
        ensure!(!leaves_repo || workspace.home.is_some() && (is_prose || !is_led), "it leads out of the repository");
        workspace::read(target, if found.only.is_some() { MAX_STATE_BYTES } else { MAX_FILE_BYTES })
    }

    pub fn redact(&mut self, found: &Found, bytes: &[u8], is_markdown: bool, file: &mut File) -> Source {
        let (encoding, text) = Encoding::decode(bytes);
        let line = |at: usize| 1 + text.as_bytes()[..at.min(text.len())].iter().filter(|&&byte| byte == b'\n').count();
        file.quirks.extend(encoding.quirk().map(|quirk| (quirk, 1)));
        file.quirks
            .extend(text.find(|c| raw_bytes::byte(c).is_some()).map(|at| ("bytes that are not UTF-8", line(at))));
        file.quirks.extend(text.find("\r\n").map(|at| ("CRLF line endings", line(at))));
        let syntax = match Syntax::of(&found.path) {
            _ if found.mechanism == Mechanism::Instructions && is_text(found) => Syntax::Markdown,
            Some(Syntax::Yaml) if is_text(found) && Syntax::Markdown.parse(&text).is_ok_and(|text| text.body > 0) => {
                Syntax::Markdown
            }
            Some(syntax) => syntax,
            None if text.trim_start().starts_with('{') => Syntax::Json,
            None => Syntax::Plain,
        };
        let syntax = if syntax == Syntax::Markdown && !is_markdown { Syntax::Plain } else { syntax };
        let id = self.files.len();
        let finished = |text: String, withheld| Source {
            encoding,
            withheld,
            real_hash: sha256(bytes),
            ..Source::new(id, syntax, text)
        };

        let text = match syntax.parse(&text) {
            Ok(document) => {
                let mut unwanted = Vec::new();
                self.find_unwanted(found, &document.root, &mut Vec::new(), &mut unwanted);
                syntax.remove(&text, &unwanted.iter().map(Vec::as_slice).collect::<Vec<_>>())
            }
            Err(Error::Syntax(at, cause)) => {
                file.fault = Some(FileFault::Syntax { line: line(at), cause });
                return finished(scrambled(&text), Vec::new());
            }
            Err(Error::Beyond(reason)) => {
                file.fault = Some(FileFault::Unreadable(reason));
                return Source::empty(id);
            }
        };
        let Ok(document) = syntax.parse(&text) else {
            file.fault = Some(FileFault::Unreadable("its state could not be told from its config".into()));
            return Source::empty(id);
        };
        let line = |at: usize| 1 + text[..at].matches('\n').count();
        file.quirks.extend(document.quirks.iter().map(|&(quirk, at)| (quirk, line(at))));
        let splices =
            document.comments.iter().map(|comment| (comment.clone(), filler(&text[comment.clone()], "/*#"))).collect();
        let mut walk = Walk {
            reader: self,
            found,
            file: id,
            syntax,
            text: &text,
            splices,
            keys: Vec::new(),
            part: None,
            withheld: Vec::new(),
            replaced: 0,
        };
        let mechanism = found.mechanism;
        match syntax {
            Syntax::Plain if mechanism == Mechanism::Hooks => walk.script(),
            Syntax::Plain if found.only.is_some() => {
                let pattern = |line: &str| {
                    if line.starts_with('#') { filler(line, "#") } else { walk.reader.workspace.secrets.text(line) }
                };
                return finished(text.split_inclusive('\n').map(pattern).collect(), Vec::new());
            }
            Syntax::Plain | Syntax::Markdown => walk.text_file(&document, syntax == Syntax::Markdown),
            _ if mechanism.traits().has_body && document.root.is_table() => {
                walk.text_table(mechanism, found.name.as_deref().unwrap_or_default(), &document.root);
            }
            _ => walk.root(&document.root),
        }
        let withheld = walk.withheld.into_iter().map(|(keys, _)| keys).collect();
        finished(spliced(&text, walk.splices), withheld)
    }

    /// The keys that are not copied: state that does not matter, other folders, and plugins that are not installed.
    fn find_unwanted(&self, found: &Found, node: &Node, keys: &mut Vec<String>, unwanted: &mut Vec<Vec<String>>) {
        let marketplace =
            self.client.explain.plugins.marketplace.as_ref().filter(|shop| found.path.ends_with(&shop.file));
        for (key, child) in &node.children {
            keys.push(key.clone());
            let lists_folders = keys.len() == 1 && found.only.is_some()
                || keys.len() == 2 && ["projects", "locations", "trustedFolders"].contains(&keys[0].as_str());
            let is_installed = |name: &str| self.plugins.keys().any(|plugin| plugin.split('@').next() == Some(name));
            if found.only.as_ref().is_some_and(|only| !only.iter().any(|kept| agrees(kept, keys)))
                || lists_folders && self.workspace.is_elsewhere(key)
                || marketplace.is_some()
                    && node.is_list
                    && keys.len() == 2
                    && !child.text("name").is_some_and(is_installed)
            {
                unwanted.push(keys.clone());
            } else if keys.len() < 3 {
                self.find_unwanted(found, child, keys, unwanted);
            }
            keys.pop();
        }
    }
}
