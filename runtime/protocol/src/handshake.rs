use crate::{ClientId, Secret, Timestamp, apply};

/// The Copilot SDK protocol version. Stock SDKs accept no other.
pub const PROTOCOL_VERSION: u32 = 3;
/// The version of Tenuto's extensions, as `major.minor`.
pub const EXTENSION_VERSION: &str = "1.0";
pub const RUNTIME_VERSION: &str = env!("CARGO_PKG_VERSION");

#[apply(object)]
#[derive(Default)]
pub struct Empty {}

#[apply(object)]
pub struct Success {
    pub success: bool,
    pub error: Option<String>,
}

impl Success {
    pub const YES: Self = Self { success: true, error: None };
}

#[apply(object)]
#[derive(Default)]
pub struct ConnectParams {
    pub token: Option<Secret>,
    pub tenuto: Option<ClientHello>,
}

#[apply(object)]
pub struct ClientHello {
    /// The version of the extensions that the client was written for.
    pub version: String,
    /// The oldest version of the extensions that it can work with.
    pub min_version: Option<String>,
    /// Recorded with every answer that this connection gives.
    pub name: Option<String>,
}

#[apply(object)]
pub struct Connected {
    pub ok: bool,
    pub protocol_version: u32,
    pub version: String,
    pub tenuto: RuntimeHello,
}

#[apply(object)]
pub struct RuntimeHello {
    pub version: String,
    /// The `tenuto.*` methods that this runtime serves.
    pub features: Vec<String>,
    /// This connection, as events name it.
    pub client: ClientId,
    /// The client's minor version differs from the runtime's.
    pub skew: bool,
}

#[apply(object)]
#[derive(Default)]
pub struct PingParams {
    pub message: Option<String>,
}

#[apply(object)]
pub struct Pong {
    pub message: String,
    pub timestamp: Timestamp,
    pub protocol_version: u32,
}

#[apply(object)]
pub struct RuntimeStatus {
    pub version: String,
    pub protocol_version: u32,
}

#[apply(object)]
pub struct AuthStatus {
    /// The runtime has a model endpoint of its own.
    pub is_authenticated: bool,
    pub auth_type: Option<String>,
    pub status_message: String,
}
