// Usage: node npm/pack.mjs OUT SYSTEM=BINARY...
// Writes the npm package to the folder OUT. A system is named as Node names it, such as linux-x64.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

const FILES = ["package.json", "launcher.cjs", "../README.md", "../LICENSE-APACHE", "../LICENSE-MIT"];

const [out, ...pairs] = process.argv.slice(2);
const builds = pairs.map((pair) => /^(?<system>(?:linux|darwin|win32)-\w+)=(?<binary>.+)$/.exec(pair)?.groups);
if (builds.length === 0 || !builds.every((build) => build !== undefined)) {
  console.error("usage: node npm/pack.mjs OUT SYSTEM=BINARY..., as in linux-x64=target/release/whichwins");
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "whichwins-package-"));
try {
  for (const file of FILES) cpSync(new URL(file, import.meta.url), join(folder, basename(file)));
  for (const { system, binary } of builds) {
    // On macOS and Windows, whichwins finds the Linux binary for its container image by this layout.
    const program = join(folder, "programs", system, system.startsWith("win32") ? "whichwins.exe" : "whichwins");
    cpSync(binary, program, { dereference: true });
    // A workflow's artifacts lose the executable bit.
    chmodSync(program, 0o755);
  }
  mkdirSync(out, { recursive: true });
  execFileSync("npm", ["pack", "--loglevel=warn", "--pack-destination", resolve(out)], { cwd: folder, stdio: "inherit" });
} finally {
  rmSync(folder, { recursive: true });
}
