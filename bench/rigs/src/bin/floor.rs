//! The least that a proxy on rmcp and reqwest can do: one tool, with no validation, TLS or
//! structured content. Usage: floor BACKEND

use std::error::Error;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

struct Floor {
    client: reqwest::Client,
    backend: String,
}

impl ServerHandler for Floor {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let url =
            format!("{}/pet/{}", self.backend, request.arguments.unwrap_or_default()["petId"]);
        let text = async { self.client.get(url).send().await?.text().await }.await;
        let text = text.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let backend = std::env::args().nth(1).ok_or("give the backend's URL")?;
    let floor = Floor { client: reqwest::Client::builder().no_proxy().build()?, backend };
    floor.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
    Ok(())
}
