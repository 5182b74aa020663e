//! `explain`: what wins in the user's own home and repo.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::Status;
use super::options::{self, Format, Launching};
use crate::base::text::count;
use crate::explain::{Attempt, Explanation, Home, Note, Request, Workspace};
use crate::spec::client::{Clients, Target};

/// Say what wins in your own home and repo, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The real client runs in a sandbox, on a copy of your config from which secrets and prose are removed.
None of your programs run, and none of your files change.

Examples:
  whichwins explain                                            this folder, every client on PATH
  whichwins explain ~/src/app --client claude codex --all
  whichwins explain --client claude --run 'git push -f'        would it run, and which rule decides?
  whichwins explain --client claude --against claude@latest    what would an upgrade change?
  whichwins explain --client claude@pinned --no-home --check   in a repo's CI")]
pub struct Args {
    /// The folder in which you start the client
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// claude (the copy on PATH), claude@2.1.229, claude@latest or claude@pinned [default: all on PATH]
    #[arg(long, value_name = "TARGET", num_args = 1..)]
    client: Vec<String>,
    /// List every key and file, and not only the problems
    #[arg(long)]
    all: bool,
    /// Exit with 1 on a problem that the repo's .whichwins-accepted does not list
    #[arg(long)]
    check: bool,
    /// Would this command be allowed? (repeatable, as are the next four)
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    /// Would a read of this file be allowed?
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// Would an edit of this file be allowed?
    #[arg(long, value_name = "PATH")]
    edit: Vec<String>,
    /// Would a fetch of this page be allowed?
    #[arg(long, value_name = "URL")]
    fetch: Vec<String>,
    /// Would a call of a tool on this MCP server be allowed?
    #[arg(long, value_name = "SERVER")]
    call: Vec<String>,
    /// Say what changes for this config on another release (repeatable)
    #[arg(long, value_name = "TARGET")]
    against: Vec<String>,
    /// Look at the repo alone, as trusted: no home, no managed files, no variables
    #[arg(long, conflicts_with = "home")]
    no_home: bool,
    /// Another home folder, such as a copy of a colleague's
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Say what would win once you trust the repo
    #[arg(long)]
    trusted: bool,
    /// Write the worst problem of one client as a scenario, for a bug report
    #[arg(long, value_name = "FILE")]
    emit_scenario: Option<PathBuf>,
    /// The description of a client of your own (repeatable)
    #[arg(long, value_name = "FILE")]
    client_file: Vec<PathBuf>,
    #[command(flatten)]
    launching: Launching,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    fn attempts(&self) -> Vec<Attempt> {
        let each = |typed: &[String], kind: fn(String) -> Attempt| Vec::from_iter(typed.iter().cloned().map(kind));
        let of_files = [each(&self.read, Attempt::Read), each(&self.edit, Attempt::Edit)].concat();
        [each(&self.run, Attempt::Run), of_files, each(&self.fetch, Attempt::Fetch), each(&self.call, Attempt::Call)]
            .concat()
    }

    /// The releases to explain, and those to compare them with.
    fn targets<'a>(&self, clients: &'a Clients) -> Result<(Vec<Target<'a>>, Vec<Target<'a>>)> {
        let against = self.against.iter().map(|text| Target::parse(text, clients)).collect::<Result<Vec<_>>>()?;
        let implied = Vec::from_iter(against.iter().map(|target| target.client.id.clone()));
        let targets = options::targets(if self.client.is_empty() { &implied } else { &self.client }, clients)?;
        if let Some(editor) = targets.iter().find(|target| target.client.is_editor()) {
            bail!("{editor} is an editor, and only terminal clients are explained: try `whichwins show {editor}`");
        }
        for other in &against {
            let id = &other.client.id;
            ensure!(
                targets.iter().any(|target| target.client.id == *id),
                "--against {other} compares two releases of {id}: add --client {id}"
            );
        }
        Ok((targets, against))
    }
}

pub fn run(args: Args) -> Result<Status> {
    let home = if args.no_home { Home::None } else { args.home.clone().map_or(Home::Own, Home::Named) };
    let (workspace, clients) = (Workspace::new(&args.dir, home)?, Clients::load(&args.client_file)?);
    let ((targets, against), attempts, emit) = (args.targets(&clients)?, args.attempts(), args.emit_scenario.is_some());
    ensure!(!emit || targets.len() == 1, "--emit-scenario writes the config of one client: name one with --client");
    let (runner, started) = (args.launching.runner()?, std::time::Instant::now());
    let whole = attempts.is_empty()
        || args.check
        || args.all
        || emit
        || !against.is_empty()
        || matches!(args.format, Format::Json);
    let trusted = args.trusted || args.no_home;
    let request = Request {
        workspace: &workspace,
        clients: &clients,
        runner: &runner,
        trusted,
        attempts: &attempts,
        whole,
        emit,
    };
    let all = Vec::from_iter(targets.iter().chain(&against));
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(all.iter().map(|target| scope.spawn(|| request.explain(target))));
        threads.into_iter().map(|thread| thread.join().expect("an explanation does not panic")).collect()
    });
    let launches = count(runner.pool.tally().launches(), "launch", "launches");
    crate::note!("{launches} in {:.1} s", started.elapsed().as_secs_f64());

    let (mut reports, mut others, mut unexplained, mut status) = (Vec::new(), Vec::new(), Vec::new(), Status::Done);
    for (index, (target, result)) in all.iter().zip(results).enumerate() {
        let result = result.with_context(|| format!("cannot explain {target}"));
        let Ok((report, scenario)) = result.inspect_err(super::report_error) else {
            unexplained.push(target.to_string());
            status = Status::Failed;
            continue;
        };
        for (_, failure) in report.notes.iter().filter(|(note, _)| *note == Note::Inconclusive) {
            crate::note!("inconclusive: {target}: {failure}\n  to look closer, add --keep evidence");
            status = Status::Failed;
            unexplained.extend((index >= targets.len()).then(|| target.to_string()));
        }
        if index >= targets.len() {
            others.push(report);
            continue;
        }
        if let (Some(path), Some(text)) = (&args.emit_scenario, scenario) {
            std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
            crate::note!("wrote {}", path.display());
        }
        reports.push(report);
    }
    if reports.is_empty() {
        return Ok(status);
    }
    let explanation = Explanation::new(&workspace, reports, others, unexplained)?;
    options::print(&match args.format {
        Format::Table => explanation.table(args.check, args.all),
        Format::Json => explanation.json(),
    })?;
    // GitHub reads its commands from standard error too, so standard output stays what a script expects.
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        eprint!("{}", explanation.annotations(&workspace.root, if args.check { "error" } else { "warning" }));
    }
    Ok(if args.check && explanation.has_open_problem() { status.max(Status::Differs) } else { status })
}
