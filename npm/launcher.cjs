#!/usr/bin/env node
// Starts the package's binary for this system, and ends as that binary ends.
"use strict";

const { spawn } = require("node:child_process");
const { readdirSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");

/** The exit status for a missing prerequisite. */
const FAILED = 2;

const isWindows = process.platform === "win32";
const system = `${process.platform}-${process.arch}`;
const programs = join(__dirname, "programs");
const program = join(programs, system, isWindows ? "whichwins.exe" : "whichwins");

/**
 * The handlers are in place before the binary starts, so that no signal can leave the binary behind.
 * @type {NodeJS.Signals[]}
 */
const signals = isWindows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) {
  // A Windows console tells the binary itself, and `kill` there would end it before it has stored its answers.
  process.on(signal, () => isWindows || child.kill(signal));
}

const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });

child.on("error", (error) => {
  const carried = readdirSync(programs);
  const cause = carried.includes(system)
    ? `cannot start ${program}: ${error.message}`
    : `this package has no binary for ${system}, only for ${carried.join(", ")}: build whichwins with Cargo`;
  console.error(`error: ${cause}`);
  process.exit(FAILED);
});

child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status);
  // Node survives a few signals, such as SIGPIPE. The status is then the one that a shell would report.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
