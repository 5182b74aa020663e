//! Cursor's agent runtime, from its SDK. The prompt is put together on Cursor's servers, so the driver
//! plays that backend and asks the runtime for its request context: all that it has loaded.

mod wire;

use std::convert::Infallible;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::{Json, Router};
use prost::Message;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::{Mutex, mpsc};

use self::wire::RequestContext;
use super::drive::{Editor, hand_over, run_to_end, serve};

const AGENT: &str = include_str!("agent.mjs");
const MODEL: &str = "stand-in";

pub(super) async fn drive(editor: Editor) -> Result<ExitCode> {
    let (appended, from_client) = mpsc::unbounded_channel();
    let (to_client, frames) = mpsc::unbounded_channel();
    serve(routes(appended, frames)).await?;
    let mut agent = Command::new(&editor.node);
    agent.args(["--input-type=module", "--eval", AGENT, &editor.entry, MODEL]).args(&editor.args);
    let agent = run_to_end(&mut agent);
    tokio::pin!(agent);
    tokio::select! {
        status = &mut agent => status,
        offer = converse(from_client, &to_client) => hand_over(&offer?).map(|()| ExitCode::SUCCESS),
    }
}

/// The backend. The client sends each message as a request of its own, and gets all replies on one stream.
fn routes(appended: mpsc::UnboundedSender<Bytes>, frames: mpsc::UnboundedReceiver<Vec<u8>>) -> Router {
    let frames = Arc::new(Mutex::new(frames));
    let stream = async move |_: Bytes| {
        let frames = futures_util::stream::unfold(frames, async |frames| {
            let next = frames.lock().await.recv().await?;
            Some((Ok::<_, Infallible>(next), frames))
        });
        ([(CONTENT_TYPE, "application/connect+proto")], Body::from_stream(frames))
    };
    let append = async move |body: Bytes| {
        let _ = appended.send(body);
        [(CONTENT_TYPE, "application/proto")]
    };
    Router::new()
        .route("/auth/exchange_user_api_key", post(async || Json(json!({"accessToken": "made-up-token"}))))
        .route("/v1/models", get(async || Json(json!({"items": [{"id": MODEL, "displayName": MODEL}]}))))
        .route("/agent.v1.AgentService/RunSSE", post(stream))
        .route("/aiserver.v1.BidiService/BidiAppend", post(append))
        .layer(DefaultBodyLimit::disable())
}

/// Asks for the request context until the client says that it is complete.
async fn converse(
    mut from_client: mpsc::UnboundedReceiver<Bytes>,
    to_client: &mpsc::UnboundedSender<Vec<u8>>,
) -> Result<Value> {
    let mut asked = 0;
    loop {
        let append = wire::Append::decode(from_client.recv().await.context("the backend has stopped")?)?;
        let message = append.message().context("cannot read the client's message")?;
        match message.context() {
            Some(context) if context.is_complete() => return Ok(offer(context)),
            None if message.run_request.is_none() => continue,
            _ => asked += 1,
        }
        to_client.send(wire::context_request(asked))?;
    }
}

/// The context's tools, skills and subagents, and its rules under the name of their kind.
fn offer(context: &RequestContext) -> Value {
    let mut offer = json!({"mcp": context.tools, "skills": context.skills, "subagents": context.subagents});
    // The client lists each skill among the rules too.
    let rules = || context.rules.iter().filter(|rule| context.skills.iter().all(|skill| skill.path != rule.path));
    for kind in wire::RULE_KINDS {
        offer[kind] = json!(rules().filter(|rule| rule.kind() == Some(kind)).collect::<Vec<_>>());
    }
    offer
}
