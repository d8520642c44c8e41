//! MCP servers.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{Headers, Secret, SessionId, apply};

pub type McpServers = BTreeMap<String, McpServerConfig>;

/// A command to start, or a URL. It may hold credentials, so it is never stored.
#[apply(object)]
#[derive(Default)]
pub struct McpServerConfig {
    /// `stdio` (also `local`), `http` or `sse`. It follows from `command` or `url` if absent.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, Secret>>,
    #[serde(alias = "workingDirectory")]
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: Option<Headers>,
    /// The tools to offer, or `*`. All of them if absent.
    pub tools: Option<Vec<String>>,
    /// The tools to leave out.
    pub disabled_tools: Option<Vec<String>>,
    /// How long a call may take, in milliseconds.
    pub timeout: Option<u64>,
    /// The id of a client that is registered with the server's authorization server.
    pub oauth_client_id: Option<String>,
    pub oauth_client_secret: Option<Secret>,
    /// That client has no secret. It is passed on to an application that is asked for a token.
    pub oauth_public_client: Option<bool>,
    /// With `client_credentials`, that client gets tokens by itself. The default is `authorization_code`.
    pub oauth_grant_type: Option<String>,
    /// In place of the scopes that the server asks for.
    pub oauth_scopes: Option<Vec<String>>,
    /// The port on loopback to which a login's browser is sent. Any free one if absent.
    pub oauth_callback_port: Option<u16>,
    /// The URL of a document that describes the client, for an authorization server that takes one as its id.
    pub oauth_client_metadata_url: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

#[apply(object)]
pub struct McpServer {
    pub name: String,
    pub status: McpStatus,
    pub error: Option<String>,
}

#[apply(words)]
pub enum McpStatus {
    Pending,
    Connected,
    Failed,
    #[serde(rename = "needs-auth")]
    NeedsAuth,
    Disabled,
    Stopped,
}

#[apply(object)]
pub struct McpServerList {
    pub servers: Vec<McpServer>,
}

#[apply(object)]
pub struct McpServerRef {
    pub session_id: SessionId,
    pub server_name: String,
}

#[apply(object)]
pub struct McpToolList {
    pub tools: Vec<McpToolInfo>,
}

#[apply(object)]
pub struct McpToolInfo {
    /// As the server calls it.
    pub name: String,
    pub description: Option<String>,
}

#[apply(object)]
pub struct McpRunning {
    pub running: bool,
}

/// Asks for a page of a server's resources, of its templates for them, or of its prompts.
#[apply(object)]
pub struct McpPageParams {
    pub session_id: SessionId,
    pub server_name: String,
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct McpResourceList {
    /// Each has a `uri` and a `name`, and whatever else the server says of it.
    pub resources: Vec<Value>,
    pub next_cursor: Option<String>,
}

#[apply(object)]
pub struct McpTemplateList {
    /// Each has a `uriTemplate` and a `name`, and whatever else the server says of it.
    pub resource_templates: Vec<Value>,
    pub next_cursor: Option<String>,
}

#[apply(object)]
pub struct McpResourceRef {
    pub session_id: SessionId,
    pub server_name: String,
    pub uri: String,
}

#[apply(object)]
pub struct McpResourceContents {
    /// Each has a `uri`, and a `text` or a `blob` in base64.
    pub contents: Vec<Value>,
}

#[apply(object)]
pub struct McpPromptList {
    /// Each has a `name`, and may have a `description` and `arguments`.
    pub prompts: Vec<Value>,
    pub next_cursor: Option<String>,
}

#[apply(object)]
pub struct McpPromptParams {
    pub session_id: SessionId,
    pub server_name: String,
    pub prompt_name: String,
    pub arguments: Option<BTreeMap<String, String>>,
}

#[apply(object)]
pub struct McpPromptMessages {
    pub description: Option<String>,
    /// Each has a `role` and a `content`.
    pub messages: Vec<Value>,
}

/// A server wants a token, which the application may give.
#[apply(object)]
pub struct McpOauthRequired {
    pub request_id: String,
    pub server_name: String,
    /// It has no query, which could hold a key.
    pub server_url: String,
    pub reason: McpOauthReason,
    pub www_authenticate_params: Option<McpOauthChallenge>,
    /// The JSON text at the challenge's `resourceMetadataUrl`, if that is at the server's own origin.
    pub resource_metadata: Option<String>,
    pub static_client_config: Option<McpOauthClient>,
}

#[apply(words)]
pub enum McpOauthReason {
    Initial,
    /// The server has refused the last token.
    Refresh,
    /// The application could not refresh that token.
    Reauth,
    /// The token lacks a scope.
    Upscope,
}

#[apply(object)]
pub struct McpOauthChallenge {
    pub resource_metadata_url: Option<String>,
    pub scope: Option<String>,
    pub error: Option<String>,
}

#[apply(object)]
pub struct McpOauthClient {
    pub client_id: String,
    pub public_client: Option<bool>,
}

#[apply(object)]
pub struct McpOauthCompleted {
    pub request_id: String,
    pub outcome: McpOauthOutcome,
}

#[apply(words)]
pub enum McpOauthOutcome {
    Token,
    Cancelled,
}

#[apply(object)]
pub struct McpTokenParams {
    pub session_id: SessionId,
    pub request_id: String,
    pub result: McpTokenAnswer,
}

#[apply(object)]
pub struct McpTokenAnswer {
    pub kind: McpOauthOutcome,
    /// A bearer token. It is kept in memory, until the server refuses it.
    pub access_token: Option<Secret>,
}
