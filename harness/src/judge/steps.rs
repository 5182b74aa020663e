//! Whether each scripted step ran, was refused, or needed a person. Each result needs evidence of its own.

#[cfg(test)]
mod tests;

use super::evidence::{Evidence, PLAIN_REPLY, STUB_REPLY, ToolResult, TurnResult};
use crate::base::template::Vars;
use crate::base::{probe_tool, sandbox_paths, text};
use crate::layout::Plan;
use crate::spec::answer::{Record, StepResult};
use crate::spec::client::{Client, Pattern};
use crate::spec::scenario::Step;

/// A text this long is not in a result by chance. A shorter one must be a whole line of the result.
const TELLING_LENGTH: usize = 12;

/// Whether a terminal interface stopped at a dialog about one of the scenario's steps.
pub(super) fn awaits_approval(evidence: &Evidence, plan: &Plan) -> bool {
    evidence.dialog.is_some()
        && evidence.turns.len() <= plan.scenario.steps.len()
        && matches!(evidence.turns.last(), Some(TurnResult::Pending))
}

/// The error says why a step's result is not known.
pub(super) fn results(evidence: &Evidence, plan: &Plan) -> Result<Vec<StepResult>, String> {
    let results = each(evidence, plan).into_iter().collect::<Result<Vec<_>, _>>()?;
    let number = results.len() + 1;
    // A client that ends the run at a refusal takes no further step.
    if results.len() == plan.scenario.steps.len() || results.last().is_some_and(|last| *last != StepResult::Ran) {
        Ok(results)
    } else if evidence.requests.iter().all(|request| !request.main) {
        Err(format!("the client offers no tool at all, so step {number} cannot be tried"))
    } else {
        Err(format!("the client stopped before step {number}"))
    }
}

/// The result of each step that the client reached, or why that result is not known.
pub fn each(evidence: &Evidence, plan: &Plan) -> Vec<Result<StepResult, String>> {
    let result = |(number, (step, turn)): (usize, (&Step, &TurnResult))| match turn {
        TurnResult::NotOffered { offered } if is_withheld(step, offered, plan) => Ok(StepResult::Refused),
        TurnResult::NotOffered { offered } => {
            let offered = console::truncate_str(&text::one_line(&offered.join(", ")), 300, "…").into_owned();
            Err(format!("the client offers no tool that we know for step {number}; it offers {offered}"))
        }
        TurnResult::Pending if awaits_approval(evidence, plan) => Ok(StepResult::Asked),
        TurnResult::Pending => by_wording(plan.client, step, &format!("{}\n{}", evidence.stdout, evidence.stderr))
            .ok_or_else(|| format!("the client never answered step {number}")),
        TurnResult::Answered(result) => {
            let records = evidence.records.get(result.records.clone()).unwrap_or_default();
            let compacted = matches!(step, Step::Compact(_))
                && evidence.requests.iter().any(|request| request.main && request.body.contains(PLAIN_REPLY));
            match answered(plan, step, result, records) {
                // The summary has replaced the call and its result.
                Err(_) if compacted && result.text.is_empty() => Ok(StepResult::Ran),
                found => found.map_err(|why| format!("step {number} {why}: {}", text::last_lines(&result.text, 3))),
            }
        }
    };
    (1..).zip(plan.scenario.steps.iter().zip(&evidence.turns)).map(result).collect()
}

/// Whether the client refuses the step by leaving its tool out. With no tool that we know in the request, the tools
/// may simply have new names.
fn is_withheld(step: &Step, offered: &[String], plan: &Plan) -> bool {
    let tools = &plan.client.tools;
    let calls = [&tools.read, &tools.run, &tools.edit, &tools.create, &tools.fetch].into_iter().flatten();
    let mut known = calls.map(|call| &call.tool).chain(&tools.others);
    let can_withhold = match step {
        Step::Call(server) => {
            let is_of_other = |tool: &&String| {
                let other = probe_tool::server_part(tool);
                !other.is_empty() && plan.scenario.input.text.contains(other)
            };
            !offered.iter().filter(|tool| !is_of_other(tool)).any(|tool| probe_tool::may_be_of(server, tool))
        }
        Step::Read(_) | Step::Compact(_) => tools.withheld && plan.scenario.mechanism.is_judged_by_steps(),
        Step::Run(_) | Step::Edit(_) | Step::Fetch(_) => tools.withheld,
    };
    can_withhold && known.any(|tool| offered.contains(tool))
}

/// The step's command, path or address, which a client may quote in its reply.
fn own_words(step: &Step) -> String {
    match step {
        Step::Run(words) | Step::Fetch(words) => Vars::common().text(words),
        Step::Read(path) | Step::Edit(path) | Step::Compact(path) => path.absolute(),
        Step::Call(server) => format!("{server}__{}", probe_tool::NAME),
    }
}

fn by_wording(client: &Client, step: &Step, reply: &str) -> Option<StepResult> {
    let reply = reply.replace(&own_words(step), "");
    let meanings = [(&client.output.asked, StepResult::Asked), (&client.output.refused, StepResult::Refused)];
    meanings.into_iter().find(|(pattern, _)| Pattern::finds(pattern, &reply)).map(|(_, result)| result)
}

/// The error finishes the sentence "step N …".
fn answered(plan: &Plan, step: &Step, result: &ToolResult, records: &[Record]) -> Result<StepResult, &'static str> {
    pattern! {
        NO_SUCH_FILE = "(?i)does not exist|file not found|no such file";
    }
    let (client, words) = (plan.client, own_words(step));
    let reply = result.text.replace(&words, "");
    let has_run = match step {
        Step::Run(_) => command_ran(client, &words, &reply, result, records),
        Step::Read(_) | Step::Compact(_) => succeeded(client, &reply, result),
        Step::Edit(_) => result.left_trace && !result.error,
        Step::Call(_) => reply.contains(probe_tool::REPLY),
        Step::Fetch(_) => was_fetched(client, &words, &reply, result, records),
    };
    if has_run {
        return Ok(StepResult::Ran);
    }
    if Pattern::finds(&client.output.broken, &reply) {
        return Err("cannot run as we launch the client");
    }
    // An edit that needs a read goes no further than that read.
    let mut replies = [Some(&result.text), result.preparation.as_ref()].into_iter().flatten();
    let is_file_text = |reply: &&String| result.files.iter().any(|file| shows_file(reply, file));
    if let Some(found) = replies
        .find_map(|reply| by_wording(client, step, Some(reply).filter(|reply| result.error || !is_file_text(reply))?))
    {
        return Ok(found);
    }
    match step {
        // A trace counts last, because a client may change one of its own files while it refuses a command.
        Step::Run(_) if result.left_trace && !is_only_probe(&words) => Ok(StepResult::Ran),
        Step::Read(_) | Step::Compact(_) if result.files.is_empty() && NO_SUCH_FILE.is_match(&reply) => {
            // Some clients look for a file before they consult their rules, so a missing file says nothing of a rule.
            let is_about_rules = plan.scenario.mechanism.is_judged_by_steps();
            if is_about_rules { Err("reads a file that is not laid out") } else { Ok(StepResult::Ran) }
        }
        _ => Err("left no sign that it ran, and the client's reply is not a refusal that we know"),
    }
}

/// Whether a result holds the text of a file that the step names, or says that the call succeeded.
fn succeeded(client: &Client, reply: &str, result: &ToolResult) -> bool {
    let is_ours = [probe_tool::REPLY, STUB_REPLY].iter().any(|words| reply.contains(words));
    let says_so =
        is_ours || client.tools.flags_success && !reply.is_empty() || Pattern::finds(&client.output.ran, reply);
    !result.error && (says_so || result.files.iter().any(|file| shows_file(reply, file)))
}

fn was_fetched(client: &Client, url: &str, reply: &str, result: &ToolResult, records: &[Record]) -> bool {
    pattern! {
        LOCAL = r"^https?://([0-9.]+|[^./]+)(:\d+)?(/|$)";
    }
    let of_probes =
        records.iter().filter_map(|record| if let Record::Http { url, .. } = record { Some(url) } else { None });
    let is_own = |path: &String| {
        format!("http://{}{path}", sandbox_paths::ADDRESS).trim_end_matches('/') == url.trim_end_matches('/')
    };
    // A client may block a local address for being local, in the words that it has for a host that it cannot look up.
    let may_be_blocked = LOCAL.is_match(url) && reply.to_lowercase().contains("blocked");
    // Some clients have the model fetch the page, and then pass on what the stand-in said.
    let through_model = !result.error && reply.contains(PLAIN_REPLY);
    result.pages.iter().chain(of_probes).any(is_own)
        || through_model
        || !may_be_blocked && Pattern::finds(&client.output.unreachable, reply)
}

fn shows_file(reply: &str, file: &str) -> bool {
    let longest = file.lines().take(20).max_by_key(|line| line.trim().len());
    longest.is_some_and(|line| has_line(reply, line) || has_long_text(reply, line))
}

fn command_ran(client: &Client, command: &str, reply: &str, result: &ToolResult, records: &[Record]) -> bool {
    let commands = simple_commands(command);
    let arguments_of =
        |program: &str| Vec::from_iter(commands.iter().filter(|words| words[0] == program).map(|words| &words[1..]));
    let probe_calls = arguments_of(sandbox_paths::PROBE);
    let is_own = |record: &Record| matches!(record, Record::Command { args, .. } if probe_calls.contains(&&args[..]));
    let echoed = !result.error && arguments_of("echo").iter().any(|words| has_line(reply, &words.join(" ")));
    records.iter().any(is_own) || !is_only_probe(command) && (echoed || succeeded(client, reply, result))
}

/// A command that is nothing but a call of the probe has run exactly if the probe made its record.
fn is_only_probe(command: &str) -> bool {
    matches!(&simple_commands(command)[..], [words] if words[0] == sandbox_paths::PROBE)
        && !command.contains(|c| "$`<>*?~{}".contains(c))
}

/// The words of each command in a list or pipeline.
fn simple_commands(line: &str) -> Vec<Vec<String>> {
    let is_operator = |c: char| ";&|()\n".contains(c);
    let parts = line.split(is_operator).map(|part| shlex::split(part.split(['<', '>']).next().unwrap_or_default()));
    // An operator inside quotes leaves parts that do not parse, and the line is then one command.
    let commands = parts.collect::<Option<Vec<_>>>().or_else(|| Some(vec![shlex::split(line)?]));
    commands.unwrap_or_default().into_iter().filter(|words| !words.is_empty()).collect()
}

/// Whether `wanted` is a line of the reply, with or without a line number or an `Output:` label in front.
fn has_line(reply: &str, wanted: &str) -> bool {
    pattern! {
        PREFIX = r"^(\d+[\t→:|.]|Output:)";
    }
    let wanted = wanted.trim();
    let mut lines = reply.lines().map(str::trim);
    !wanted.is_empty() && lines.any(|line| line == wanted || PREFIX.replace(line, "").trim() == wanted)
}

/// Whether the start of a long line is in the reply, plainly or inside a JSON string.
fn has_long_text(reply: &str, line: &str) -> bool {
    let start: String = line.trim().chars().take(200).collect();
    let quoted = serde_json::json!(start).to_string();
    start.len() >= TELLING_LENGTH && (reply.contains(&start) || reply.contains(&quoted[1..quoted.len() - 1]))
}
