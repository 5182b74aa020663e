//! Probes: the MCP servers that candidates point at. A probe records how it was started or called,
//! and repeats that record in the description of its tool.

mod command;
mod http;
mod recorder;
mod sse;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

pub use command::main;
pub use http::routes;
pub use recorder::Recorder;

use crate::base::{probe_tool, sandbox_paths};
use crate::spec::answer::Record;

/// The MCP server, over any transport.
#[derive(Clone)]
pub struct Probe {
    /// `None` over Streamable HTTP, where the record is made from each request.
    record: Option<Record>,
}

impl Probe {
    fn describe(&self, context: &RequestContext<RoleServer>) -> String {
        let of_request = || context.extensions.get().map(http::record);
        let record = self.record.clone().or_else(of_request);
        format!("{} {}", probe_tool::REPLY, record.map(|record| record.to_json()).unwrap_or_default())
    }
}

impl ServerHandler for Probe {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = serde_json::Map::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), serde_json::json!({})),
        ]);
        let further = std::fs::read_to_string(sandbox_paths::PROBE_TOOLS).unwrap_or_default();
        let tool = |name: &str| Tool::new(name.to_owned(), self.describe(&context), schema.clone());
        Ok(ListToolsResult::with_all_items([probe_tool::NAME].into_iter().chain(further.lines()).map(tool).collect()))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(vec![ContentBlock::text(self.describe(&context))]).into())
    }
}
