//! The flags of `mcp` and `doctor`.

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum McpCommand {
    /// Log in to a server in a browser, and keep its tokens in the state folder
    Login(LoginFlags),
    /// Forget a server's tokens
    Logout {
        /// The name of one of the workspace's servers, or a URL
        server: String,
    },
    /// Print one of a server's prompts, or list them
    Prompt {
        /// The name of one of the workspace's servers, or a URL
        server: String,
        /// The prompt
        name: Option<String>,
        /// The prompt's arguments
        #[arg(value_name = "NAME=VALUE", value_parser = argument)]
        arguments: Vec<(String, String)>,
    },
}

#[derive(Args)]
pub struct LoginFlags {
    /// The name of one of the workspace's servers, or a URL
    pub server: String,
    /// A client that you have registered [default: the server's config, else a new one]
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// The environment variable that holds that client's secret
    #[arg(long, value_name = "NAME")]
    pub client_secret_env: Option<String>,
    /// The URL of a document that describes the client, for a server that takes one as its id
    #[arg(long, value_name = "URL")]
    pub client_metadata_url: Option<String>,
    /// In place of the scopes that the server asks for. Repeatable
    #[arg(long = "scope", value_name = "SCOPE")]
    pub scopes: Vec<String>,
    /// The port on loopback to which the browser is sent back [default: any free one]
    #[arg(long, value_name = "PORT")]
    pub port: Option<u16>,
}

#[derive(Args)]
pub struct DoctorFlags {
    /// The model to check [default: the configured one]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
    /// Trust the MCP servers that the workspace's files name, now and until those files change
    #[arg(long)]
    pub trust: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

fn argument(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give one like team=web")?;
    Ok((name.into(), value.into()))
}
