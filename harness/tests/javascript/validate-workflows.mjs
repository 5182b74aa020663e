// Prints what GitHub's own validator finds in the workflows and `action.yml` files that are named.

import { readFileSync } from "node:fs";
import { register } from "node:module";
import { pathToFileURL } from "node:url";
import { TextDocument } from "vscode-languageserver-textdocument";

// The validator is published for bundlers, and imports JSON without the attribute that Node demands.
const hooks = `export const load = (url, context, next) =>
  next(url, url.endsWith(".json") ? { ...context, importAttributes: { type: "json" } } : context);`;
register(`data:text/javascript,${encodeURIComponent(hooks)}`);
const { registerLogger, validate } = await import("@actions/languageservice");

// The validator logs its own failure, and then reports that it has found nothing.
registerLogger({ error: console.log, warn: console.log, info() {}, log() {} });

for (const file of process.argv.slice(2)) {
  const document = TextDocument.create(pathToFileURL(file).href, "yaml", 1, readFileSync(file, "utf8"));
  for (const { range, message } of await validate(document)) console.log(`${file}:${range.start.line + 1}: ${message}`);
}
