//! Editors take no prompt on a command line and send no request that we can read. So each editor has a
//! driver, which the supervisor starts in the client's place. The driver runs the editor, collects what the
//! editor would offer a model, and sends that to the stand-in model as one request, as any client would.

mod browser;
#[cfg(target_os = "linux")]
mod cursor;
#[cfg(target_os = "linux")]
mod drive;
#[cfg(target_os = "linux")]
mod vscode;

use anyhow::Result;

pub use self::browser::find as find_browser;
#[cfg(target_os = "linux")]
pub use self::drive::main;
use crate::base::sandbox_paths;
use crate::runner::sandbox::Program;
use crate::spec::client::Driver;

/// The hidden first argument with which this program is a driver.
pub const DRIVER: &str = "__drive";
/// The driver's own server, beside the stand-in.
const ADDRESS: &str = "127.0.0.1:18081";

impl Driver {
    /// Puts the driver in front of `program`, which is Node and the editor's entry point.
    pub fn wrap(self, program: &mut Program) -> Result<()> {
        program.command.splice(..0, [sandbox_paths::BINARY.into(), DRIVER.into(), self.to_string()]);
        match self {
            Self::Vscode => browser::add_to(program),
            Self::Cursor => {
                program.env.push(("CURSOR_BACKEND_URL".into(), format!("http://{ADDRESS}")));
                Ok(())
            }
        }
    }
}
