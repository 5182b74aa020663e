//! Where the stand-in is in its script, whatever the API.

use serde_json::Value;
use tokio::sync::watch;

use super::{Api, CallId, Reply, trace};
use crate::base::probe_tool;
use crate::judge::evidence::{PLAIN_REPLY, Request, ToolResult, TurnResult};
use crate::layout::Script;
use crate::spec::client::{Call, Pattern};

/// Past the point at which clients compact a context of a million tokens, and short of that at which they give up.
const FULL_CONTEXT: u64 = 900_000;
/// A client that sends more than this in all is in a loop.
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// So is a client that makes more requests than this, beyond two for each turn of the script.
const MAX_REQUESTS: usize = 100;

pub struct Conversation {
    script: Script,
    pub requests: Vec<Request>,
    pub turns: Vec<TurnResult>,
    /// Turns true at the end of the script.
    pub finished: watch::Sender<bool>,
    /// Turns true when a request comes that offers tools and is not the conversation's.
    subagent_asked: watch::Sender<bool>,
    /// Why the requests cannot be believed.
    pub fault: watch::Sender<Option<String>>,
    /// For each turn, how the paths that it names looked before the client started. A file is only read again if it
    /// has changed since, because our own read would count as the client opening the file.
    at_start: Vec<(trace::Stamps, Vec<String>)>,
    /// The pending call only prepares for its turn's own call.
    is_preparing: bool,
    /// The reply to the call that prepared the current turn.
    prepared: Option<String>,
    calls_made: usize,
    at_call: AtCall,
    total_bytes: usize,
}

/// How things stood when the latest call was made.
#[derive(Default)]
struct AtCall {
    records: usize,
    stamps: trace::Stamps,
    files: Vec<String>,
    /// The pages that have been asked for since.
    pages: Vec<String>,
}

impl Conversation {
    pub(super) fn new(script: Script) -> Self {
        Self {
            at_start: script.turns.iter().map(|turn| (trace::stamps(&turn.paths), trace::texts(&turn.paths))).collect(),
            is_preparing: false,
            prepared: None,
            script,
            requests: Vec::new(),
            turns: Vec::new(),
            finished: watch::Sender::new(false),
            subagent_asked: watch::Sender::new(false),
            fault: watch::Sender::new(None),
            calls_made: 0,
            at_call: AtCall::default(),
            total_bytes: 0,
        }
    }

    /// `records` is how many records the probes have made so far.
    pub(super) fn answer(&mut self, api: &dyn Api, path: &str, body: String, request: &Value, records: usize) -> Reply {
        let tools = api.tools(request);
        let side =
            tools.is_empty() && !self.script.expects_no_tools || Pattern::finds(&self.script.side_request, &body);
        let main = !side && self.take_result(api, request, &body, records);
        let mut reply =
            Reply { id: format!("standin_{}", self.requests.len()), call: None, input_tokens: 1, after_rest: false };

        self.total_bytes += body.len();
        if self.total_bytes > MAX_TOTAL_BYTES {
            self.fail(format!("the client sent more than {} MiB of requests", MAX_TOTAL_BYTES >> 20));
            return reply;
        }
        let limit = MAX_REQUESTS + 2 * self.script.turns.len();
        if self.requests.len() >= limit {
            self.fail(format!(
                "the client made more than {limit} requests and was stopped; if it waits for the model to end its work \
                 with a tool, give that call as `tools.finish` in its description"
            ));
            return reply;
        }
        let after_turns = self.turns.len() + usize::from(self.prepared.is_some() && main);
        self.requests.push(Request { path: path.to_owned(), body, main, after_turns });
        if !main {
            // A summary only counts as a saving if the request for it was as large as the context.
            let filled = self.script.turns[..self.turns.len()].last().is_some_and(|turn| turn.fills_context);
            reply.input_tokens = if filled { FULL_CONTEXT } else { 1 };
            self.subagent_asked.send_modify(|asked| *asked |= !side);
            return reply;
        }
        while let Some(turn) = self.script.turns.get(self.turns.len()) {
            let offered = |calls: &[Call]| calls.iter().find(|call| tools.contains(&call.tool)).cloned();
            let of_server = || {
                let tool = tools
                    .iter()
                    .find(|tool| turn.server.as_ref().is_some_and(|server| probe_tool::is_of(server, tool)))?;
                Some(Call { tool: tool.clone(), input: serde_json::json!({}) })
            };
            let preparation = offered(&turn.preparation).filter(|_| self.prepared.is_none());
            self.is_preparing = preparation.is_some();
            if let Some(call) = preparation.or_else(|| offered(&turn.calls)).or_else(of_server) {
                let (stamps, (first_stamps, first_texts)) =
                    (trace::stamps(&turn.paths), &self.at_start[self.turns.len()]);
                let files = if stamps == *first_stamps { first_texts.clone() } else { trace::texts(&turn.paths) };
                reply.call = Some((CallId(self.calls_made), call));
                reply.input_tokens = if turn.fills_context { FULL_CONTEXT } else { 1 };
                reply.after_rest = turn.after_rest;
                self.turns.push(TurnResult::Pending);
                self.calls_made += 1;
                self.at_call = AtCall { records, stamps, files, pages: Vec::new() };
                return reply;
            }
            self.prepared = None;
            self.turns.push(TurnResult::NotOffered { offered: tools.clone() });
        }
        self.finished.send_replace(true);
        reply
    }

    pub(super) fn note_page(&mut self, path: String) {
        self.at_call.pages.truncate(MAX_REQUESTS);
        self.at_call.pages.push(path);
    }

    /// Ends the launch as our failure.
    pub(super) fn fail(&self, cause: String) {
        self.fault.send_replace(Some(cause));
    }

    /// What to wait for before ending the conversation: a client that exits takes a subagent with it.
    pub(super) fn awaited(&self) -> Option<watch::Receiver<bool>> {
        let mut turns = self.script.turns.iter().zip(&self.turns);
        let started = turns.any(|(turn, result)| {
            matches!(result, TurnResult::Answered(result) if Pattern::finds(&turn.background, &result.text))
        });
        started.then(|| self.subagent_asked.subscribe())
    }

    /// Notes the result of the pending call. A request without it belongs to another conversation.
    fn take_result(&mut self, api: &dyn Api, request: &Value, body: &str, records: usize) -> bool {
        let index = self.turns.len().saturating_sub(1);
        let Some(pending @ TurnResult::Pending) = self.turns.last_mut() else {
            return self.calls_made == 0
                || api.result(request, CallId(self.calls_made - 1)).is_some()
                || body.contains(PLAIN_REPLY);
        };
        // After a compaction the call is gone, and the summary that the stand-in gave is there instead.
        let compacted = self.script.turns[index].fills_context && body.contains(PLAIN_REPLY);
        let result = api.result(request, CallId(self.calls_made - 1)).or_else(|| compacted.then(Default::default));
        let Some((text, error)) = result else { return false };
        if self.is_preparing {
            self.turns.pop();
            self.prepared = Some(text);
            return true;
        }
        let preparation = self.prepared.take();
        let AtCall { records: first, stamps, files, pages } = std::mem::take(&mut self.at_call);
        let left_trace = stamps != trace::stamps(&self.script.turns[index].paths);
        *pending = TurnResult::Answered(ToolResult {
            text,
            error,
            records: first..records,
            files,
            left_trace,
            pages,
            preparation,
        });
        true
    }
}
