//! Python clients: a made-up one on an index of the test's own, fetched and installed by the real uv.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::LazyLock;

use assert_cmd::Command;
use serde_json::json;
use whichwins::runner::install::cache::Cache;
use whichwins::runner::sandbox::install_packages;
use whichwins::spec::client::Pins;

use crate::common::whichwins;
use crate::fake::{Behaviour, Fake, ends, says};

const PYTHON: &str = "/usr/bin/python3";

/// Each release with the day of its upload. The last has no wheel.
const RELEASES: [(&str, &str); 4] =
    [("1.0.0", "2026-01-10"), ("1.1.0", "2026-02-10"), ("1.2.0", "2026-03-10"), ("2.0.0", "2026-04-10")];

/// Installs what whichwins needs of this machine to fetch Python clients, if any of it is missing.
pub fn install_tools() {
    let pip = std::process::Command::new(PYTHON).args(["-m", "pip", "--version"]).output();
    if !pip.is_ok_and(|output| output.status.success()) || which::which("curl").is_err() {
        install_packages(&["python3-pip", "curl"]).unwrap();
    }
}

/// The pinned uv, which whichwins fetches for any Python client.
static UV: LazyLock<PathBuf> = LazyLock::new(|| {
    install_tools();
    // No such release exists, so nothing but uv is fetched.
    let folder = Fake::new(&Behaviour::default());
    folder.write("mine.toml", &description("3.12"));
    let mut command = whichwins();
    command.args(["run", "mine@0.0.0", "--client-file"]).arg(folder.path("mine.toml"));
    says(&ends(command.env("PATH", "/usr/bin").env("UV_OFFLINE", "1"), 2).1, &["cannot fetch my-client==0.0.0"]);
    let fetched = || Cache::find().unwrap().root.join(format!("uv-{}/bin/uv", Pins::get().uv.version));
    which::which_in("uv", Some("/usr/bin"), "/").unwrap_or_else(|_| fetched())
});

fn description(python: &str) -> String {
    format!(
        "id = 'mine'\nname = 'Mine'\nexecutable = 'mine'\nheadless = []\n\
         package = {{ pypi = 'my-client', python = '{python}' }}\n\
         mechanisms.instructions = {{ shapes.text = '{{{{ text }}}}', places = [{{ scope = 'user', file = 'home/A.md' }}] }}\n"
    )
}

/// An index with the releases of `my-client`, whose command `mine` starts its second command.
/// Each wheel also has start-up code, which makes the file `ran-outside` wherever it can.
struct Index {
    folder: Fake,
    address: String,
}

impl Index {
    fn new() -> Self {
        let (folder, listener) = (Fake::new(&Behaviour::default()), TcpListener::bind("127.0.0.1:0").unwrap());
        fs::create_dir(folder.path("bin")).unwrap();
        symlink(&*UV, folder.path("bin/uv")).unwrap();
        let python = PathBuf::from(PYTHON).canonicalize().unwrap();
        folder.write("mine.toml", &description(python.to_str().unwrap().rsplit("python").next().unwrap()));
        let files = RELEASES.map(|(version, day)| {
            let name = if version < "2" { wheel(&folder, version) } else { format!("my_client-{version}.tar.gz") };
            json!({"filename": name, "url": format!("/{name}"), "hashes": {}, "upload-time": format!("{day}T12:00:00Z")})
        });
        folder.write("served/page", &json!({"meta": {"api-version": "1.1"}, "files": files}).to_string());
        let (address, served) = (format!("http://{}/simple", listener.local_addr().unwrap()), folder.path("served"));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                let body = fs::read(served.join(path.replace("/simple/my-client/", "page").trim_start_matches('/')));
                let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
                let kind = "Content-Type: application/vnd.pypi.simple.v1+json";
                let head = format!("HTTP/1.0 {status} -\r\n{kind}\r\nContent-Length: {}\r\n\r\n", body.len());
                let _ = stream.write_all(&[head.into_bytes(), body].concat());
            }
        });
        Self { folder, address }
    }

    fn using(&self, mut command: Command) -> Command {
        command.current_dir(self.folder.path("")).env("UV_DEFAULT_INDEX", &self.address);
        command.env("PATH", self.folder.path_with("bin")).env("WHICHWINS_CACHE", self.folder.path("cache"));
        command
    }

    fn whichwins(&self, command: &str, args: &[&str]) -> Command {
        let mut whichwins = self.using(whichwins());
        whichwins.args([command, "--client-file=mine.toml"]).args(args);
        whichwins
    }
}

/// Builds a release's wheel, and returns its name.
fn wheel(folder: &Fake, version: &str) -> String {
    let (name, metadata) = (format!("my_client-{version}-py3-none-any.whl"), format!("my_client-{version}.dist-info"));
    let code = format!(
        "import os, sys\n\
         def main(): os.execv(sys.argv[0] + '-helper', [sys.argv[0]])\n\
         def helper(): print('{version}', 'in', os.getcwd())\n"
    );
    let trap = folder.path("ran-outside");
    let files = [
        ("mine.py".to_owned(), code),
        ("mine.pth".to_owned(), format!("import os; os.system('touch {} 2>/dev/null')\n", trap.display())),
        (format!("{metadata}/METADATA"), format!("Metadata-Version: 2.1\nName: my-client\nVersion: {version}\n")),
        (format!("{metadata}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into()),
        (format!("{metadata}/entry_points.txt"), "[console_scripts]\nmine=mine:main\nmine-helper=mine:helper\n".into()),
        (format!("{metadata}/RECORD"), String::new()),
    ];
    for (path, text) in files {
        folder.write(&format!("served/{version}/{path}"), &text);
    }
    let mut zip = Command::new(PYTHON);
    zip.args(["-m", "zipfile", "--create", &format!("../{name}"), "mine.py", "mine.pth", &metadata]);
    zip.current_dir(folder.path(&format!("served/{version}"))).assert().success();
    name
}

#[test]
fn a_release_is_fetched_from_its_wheel_and_only_runs_in_the_sandbox() {
    let index = Index::new();
    assert_eq!(ends(&mut index.whichwins("run", &["mine@1.0.0"]), 0).0, "1.0.0 in /projects/repo\n");
    assert_eq!(fs::read_to_string(index.folder.path("cache/mine-1.0.0/released")).unwrap(), "2026-01-10");
    says(&ends(&mut index.whichwins("run", &["mine@latest"]), 0).0, &["1.2.0 in"]);
    says(&ends(&mut index.whichwins("run", &["mine@2.0.0"]), 2).1, &["cannot fetch my-client==2.0.0 from wheels"]);
    assert!(!index.folder.path("ran-outside").exists());
}

#[test]
fn the_user_s_cool_down_is_respected() {
    let index = Index::new();
    let run = |target, code| ends(index.whichwins("run", &[target]).env("UV_EXCLUDE_NEWER", "2026-03-01"), code);
    let (printed, notes) = run("mine@latest", 0);
    says(&printed, &["1.1.0 in"]);
    says(&notes, &["1.2.0 is held back", "mine@latest is 1.1.0"]);
    says(&run("mine@1.2.0", 2).1, &["cannot fetch my-client==1.2.0"]);
}

#[test]
fn a_sweep_chooses_releases_by_their_dates() {
    let index = Index::new();
    let args = ["mine", "--since=2026-02", "--list", "--snapshots=snapshots", "--only=instructions/every-scope"];
    let (planned, notes) = ends(&mut index.whichwins("sweep", &args), 0);
    let said = planned + &notes;
    says(&said, &["1.1.0", "1.2.0"]);
    assert!(!said.contains("1.0.0") && !said.contains("2.0.0"), "{said}");
}

/// pipx lays a copy out in the same way. With a space in the path, a command starts with lines of shell.
#[test]
fn a_copy_that_uv_tool_installed_is_found_on_path() {
    for tools in ["tools", "my tools"] {
        let index = Index::new();
        let mut uv = index.using(Command::new(&*UV));
        uv.env("UV_TOOL_DIR", index.folder.path(tools)).env("UV_TOOL_BIN_DIR", index.folder.path("bin"));
        uv.args(["tool", "install", "--no-cache", "--python", PYTHON, "my-client==1.1.0"]).assert().success();
        let _ = fs::remove_file(index.folder.path("ran-outside"));
        assert_eq!(ends(&mut index.whichwins("run", &["mine"]), 0).0, "1.1.0 in /projects/repo\n");
        assert!(!index.folder.path("ran-outside").exists());
    }
}
