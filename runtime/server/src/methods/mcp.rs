//! A session's MCP servers. They run only while it is loaded.

use tenuto_protocol::*;
use tenuto_tools::mcp::Servers;

use super::Caller;
use crate::sessions::Needs;

pub async fn list(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<McpServerList> {
    Ok(McpServerList { servers: servers(&caller, &session_id).await?.iter().flat_map(Servers::statuses).collect() })
}

pub async fn is_running(caller: Caller, McpServerRef { session_id, server_name }: McpServerRef) -> Result<McpRunning> {
    let servers = list(caller, SessionRef { session_id }).await?.servers;
    Ok(McpRunning { running: servers.iter().any(|it| it.name == server_name && it.status == McpStatus::Connected) })
}

pub async fn list_tools(caller: Caller, server: McpServerRef) -> Result<McpToolList> {
    Ok(McpToolList { tools: servers_with(&caller, &server).await?.tools_of(&server.server_name)? })
}

pub async fn stop(caller: Caller, server: McpServerRef) -> Result<()> {
    servers_with(&caller, &server).await?.stop(&server.server_name).await
}

async fn servers_with(caller: &Caller, McpServerRef { session_id, server_name }: &McpServerRef) -> Result<Servers> {
    let absent = || {
        Error::invalid_params(format!("The MCP server `{server_name:.200}` is not connected. Give it in `mcpServers`."))
    };
    servers(caller, session_id).await?.ok_or_else(absent)
}

async fn servers(caller: &Caller, id: &SessionId) -> Result<Option<Servers>> {
    let started = caller.runtime().ask(id, Needs::Attached, |live| Ok(live.waiters.for_servers()));
    started.await?.await.map_err(|_| Error::session_parked(id))
}
