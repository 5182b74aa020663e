//! Which build of a client suits this machine.

use crate::base::template::Vars;

/// npm's name for this processor.
pub fn arch() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    }
}

/// The placeholders that a description's `package.programs` and `installed.updates` may use.
pub(super) fn vars() -> Vars {
    // The system's shell names its loader. How whichwins itself was linked says nothing about the system.
    let musl = super::locate::head("/bin/sh".as_ref()).contains("/ld-musl-");
    #[cfg(target_arch = "x86_64")]
    let lacks_avx2 = !is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    let lacks_avx2 = false;
    vars_for(musl, lacks_avx2)
}

fn vars_for(musl: bool, lacks_avx2: bool) -> Vars {
    // Elsewhere, these only serve to find the updates that an installed copy has downloaded.
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        _ if musl => "linuxmusl",
        _ => "linux",
    };
    Vars::common()
        .with("arch", arch())
        .with("machine", std::env::consts::ARCH)
        .with("linux", system)
        .with("musl", if musl { "-musl" } else { "" })
        .with("baseline", if lacks_avx2 { "-baseline" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::client::Clients;

    #[test]
    fn each_platform_gets_the_package_that_its_vendor_publishes_for_it() {
        let clients = Clients::load(&[]).unwrap();
        for (id, musl, lacks_avx2, expected) in [
            ("claude", false, true, "@anthropic-ai/claude-code-linux-ARCH/claude"),
            ("claude", true, false, "@anthropic-ai/claude-code-linux-ARCH-musl/claude"),
            ("copilot", true, false, "@github/copilot-linuxmusl-ARCH/copilot"),
            ("opencode", false, false, "opencode-linux-ARCH/bin/opencode"),
            ("opencode", true, true, "opencode-linux-ARCH-baseline-musl/bin/opencode"),
        ] {
            let program = clients.get(id).unwrap().package.as_ref().unwrap().programs.last().unwrap();
            assert_eq!(vars_for(musl, lacks_avx2).text(program), expected.replace("ARCH", arch()));
        }
    }
}
