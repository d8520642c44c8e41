//! A session's MCP servers. They run only while it is loaded.

use serde_json::{Value, json};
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

pub async fn list_resources(caller: Caller, params: McpPageParams) -> Result<McpResourceList> {
    let mut page = page(&caller, params, "resources/list").await?;
    let resources = entries(&mut page, "resources", &["uri", "name"]);
    Ok(McpResourceList { resources, next_cursor: text(&page, "nextCursor") })
}

pub async fn list_templates(caller: Caller, params: McpPageParams) -> Result<McpTemplateList> {
    let mut page = page(&caller, params, "resources/templates/list").await?;
    let resource_templates = entries(&mut page, "resourceTemplates", &["uriTemplate", "name"]);
    Ok(McpTemplateList { resource_templates, next_cursor: text(&page, "nextCursor") })
}

pub async fn read_resource(caller: Caller, params: McpResourceRef) -> Result<McpResourceContents> {
    let McpResourceRef { session_id, server_name, uri } = params;
    let server = McpServerRef { session_id, server_name };
    let mut read = query(&caller, server, "resources/read", json!({ "uri": uri })).await?;
    Ok(McpResourceContents { contents: entries(&mut read, "contents", &["uri"]) })
}

pub async fn list_prompts(caller: Caller, params: McpPageParams) -> Result<McpPromptList> {
    let mut page = page(&caller, params, "prompts/list").await?;
    Ok(McpPromptList { prompts: entries(&mut page, "prompts", &["name"]), next_cursor: text(&page, "nextCursor") })
}

pub async fn get_prompt(caller: Caller, params: McpPromptParams) -> Result<McpPromptMessages> {
    let McpPromptParams { session_id, server_name, prompt_name, arguments } = params;
    let wanted = json!({ "name": prompt_name, "arguments": arguments.unwrap_or_default() });
    let mut prompt = query(&caller, McpServerRef { session_id, server_name }, "prompts/get", wanted).await?;
    let messages = entries(&mut prompt, "messages", &["role"]);
    Ok(McpPromptMessages { description: text(&prompt, "description"), messages })
}

pub async fn give_token(caller: Caller, params: McpTokenParams) -> Result<Success> {
    let McpTokenParams { session_id, request_id, result } = params;
    let fits_a_header = |token: &str| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    let token = match (result.kind, result.access_token) {
        (McpOauthOutcome::Cancelled, _) => None,
        (McpOauthOutcome::Token, Some(token)) if fits_a_header(token.expose()) => Some(token),
        (McpOauthOutcome::Token, _) => {
            return Err(Error::invalid_params("`accessToken` is missing, or is not one word. Give the token alone."));
        }
    };
    let answered =
        caller.runtime().ask(&session_id, Needs::Attached, move |live| Ok(live.give_token(&request_id, token)));
    Ok(Success { success: answered.await?, error: None })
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

/// Gives the server's result, or what it said went wrong.
async fn query(caller: &Caller, server: McpServerRef, method: &'static str, mut params: Value) -> Result<Value> {
    if let Value::Object(params) = &mut params {
        params.retain(|_, value| !value.is_null());
    }
    servers_with(caller, &server).await?.query(&server.server_name, method, params).await
}

async fn page(caller: &Caller, params: McpPageParams, method: &'static str) -> Result<Value> {
    let McpPageParams { session_id, server_name, cursor } = params;
    query(caller, McpServerRef { session_id, server_name }, method, json!({ "cursor": cursor })).await
}

/// A stock SDK fails on a whole list for one entry that lacks a text which it needs, so such an entry is left out.
fn entries(result: &mut Value, list: &str, needed: &[&str]) -> Vec<Value> {
    let Some(Value::Array(mut entries)) = result.get_mut(list).map(Value::take) else { return Vec::new() };
    entries.retain(|entry| needed.iter().all(|key| entry[key].is_string()));
    entries
}

fn text(result: &Value, key: &str) -> Option<String> {
    result[key].as_str().filter(|text| !text.is_empty()).map(String::from)
}
