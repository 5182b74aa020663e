//! `{{ url }}`: the probe over Streamable HTTP.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::{Probe, Recorder};
use crate::base::marker::Marker;
use crate::base::sandbox_paths;
use crate::spec::answer::Record;

pub(super) fn record(request: &Parts) -> Record {
    let all_marked = request.uri.path().split('/').nth(2) == Some(sandbox_paths::MARKED);
    let headers = request
        .headers
        .iter()
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
        .filter(|(name, value)| {
            name == "authorization" || name.starts_with("x-probe-") || all_marked && !Marker::find(value).is_empty()
        })
        .collect();
    let url = request.uri.path_and_query().map(ToString::to_string).unwrap_or_default();
    Record::Http { url, headers }
}

/// A probe at every path under `/mcp/`, under `/v1/mcp/` for an account service, and under `/sse/`.
pub fn routes(recorder: Arc<Recorder>) -> Router {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let service =
        StreamableHttpService::new(|| Ok(Probe { record: None }), Arc::new(NeverSessionManager::default()), config);
    let older = super::sse::routes(recorder.clone());
    let handle = move |request: Request| async move {
        let (parts, body) = request.into_parts();
        recorder.add(record(&parts));
        service.handle(Request::from_parts(parts, body)).await
    };
    older.route("/mcp/{*rest}", any(handle.clone())).route("/v1/mcp/{*rest}", any(handle))
}
