//! The models that the agents in a workspace's files can be given. They are those of the session's own endpoint, so
//! that a name such as `sonnet` never sends the conversation to another.

use std::time::Duration;

use tenuto_model::Endpoint;
use tenuto_protocol::Setup;
use tenuto_tools::workspace::{Found, ModelMenu};

use super::Access;
use super::route::Route;
use crate::Config;

/// No turn starts until the workspace is read.
const LISTING_PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn choose(found: &mut Found, setup: &Setup, access: &Access, config: &Config) {
    let model = setup.settings.model.as_deref();
    let named = found.agent_files.iter().flat_map(|file| &file.models);
    let is_routed = |name: &&String| access.models.route(name).is_some() || config.route(name).is_some();
    let mut menu = ModelMenu {
        current: model.map(String::from),
        listed: Vec::new(),
        routed: named.filter(is_routed).cloned().collect(),
    };
    let provider = model.and_then(|model| model.split_once('/')).map(|(provider, _)| format!("{provider}/"));
    // A session that lacks its own provider must not be tied to the runtime's.
    let lacks_provider = setup.own_provider && !access.has_provider();
    if model.is_some_and(|model| access.models.route(model).is_some()) {
        menu.listed = access.models.ids();
        menu.listed.retain(|id| provider.as_ref().is_some_and(|provider| id.starts_with(provider)));
    } else if !lacks_provider
        && let Ok(Route { endpoint, .. }) = Route::find(model, access, config, setup.endpoint.as_ref())
    {
        let is_of_named_provider =
            access.provider.is_none() && model.is_some_and(|model| config.route(model).is_some());
        let prefix = provider.filter(|_| is_of_named_provider).unwrap_or_default();
        menu.listed = models_of(&endpoint).await.into_iter().map(|id| format!("{prefix}{id}")).collect();
        // Without a list, a bare name would be taken on trust, and would lead to the default endpoint.
        if is_of_named_provider && menu.listed.is_empty() {
            menu.listed.extend(menu.current.clone());
        }
    }
    found.choose_models(&menu);
}

async fn models_of(endpoint: &Endpoint) -> Vec<String> {
    // Azure lists the models that could be deployed, and not its deployments.
    if endpoint.provider_and_model(None).0.starts_with("azure") {
        return Vec::new();
    }
    let listed = tokio::time::timeout(LISTING_PATIENCE, endpoint.list_models()).await;
    listed.into_iter().flatten().flatten().map(|model| model.id).collect()
}
