//! Which endpoint a session's model call goes to. A conversation goes only to an endpoint that was chosen for it.

use tenuto_model::Endpoint;
use tenuto_protocol::{EndpointRef, Error, ErrorCode, Result};

use super::Access;
use crate::Config;

pub(crate) struct Route {
    pub endpoint: Endpoint,
    /// What the session stores of it.
    pub reference: EndpointRef,
    /// The model's name, if that may be a slip for another provider's model. The endpoint must then know the name.
    doubtful_model: Option<String>,
}

impl Route {
    /// `last_used` is the endpoint that the session has stored.
    pub fn find(
        model: Option<&str>,
        access: &Access,
        config: &Config,
        last_used: Option<&EndpointRef>,
    ) -> Result<Self> {
        let model = model.filter(|model| !model.is_empty());
        let provider_named = model.and_then(|model| model.split_once('/')).map(|(name, _)| name);
        let own = |endpoint: Endpoint, name: Option<&str>| {
            let reference = EndpointRef { name: name.map(String::from), origin: endpoint.origin(model), is_own: true };
            Ok(Self { endpoint, reference, doubtful_model: None })
        };
        if let Some(endpoint) = model.and_then(|model| access.models.route(model)) {
            return own(endpoint, provider_named);
        }
        if provider_named.is_some_and(|name| access.models.has_provider(name)) {
            return Err(unknown_model(model.unwrap_or_default(), &access.models.ids()));
        }
        if let Some(endpoint) = access.provider.clone() {
            return own(endpoint, None);
        }
        if model.is_none() && last_used.is_some_and(|last| last.is_own) {
            let message = "This session was held with a provider of its own. Name a `model`, or resume it with that.";
            return Err(Error::new(ErrorCode::ModelNotConfigured, message));
        }

        let (endpoint, reference) = config.endpoint_for(model)?;
        let is_routed = model.is_some_and(|model| config.route(model).is_some());
        // Many models have a slash in their own name, so a slash is suspect only where it could name a provider.
        let could_name_a_provider = config.has_several_providers()
            || last_used.is_some_and(|last| last.name.as_deref() == provider_named && *last != reference);
        let leaves_its_provider = config.has_several_providers()
            && last_used.is_some_and(|last| last.name.is_some() && last.name != reference.name);
        let is_doubtful =
            !access.models.is_empty() || leaves_its_provider || (provider_named.is_some() && could_name_a_provider);
        let doubtful_model = model.filter(|_| is_doubtful && !is_routed).map(String::from);
        Ok(Self { endpoint, reference, doubtful_model })
    }

    /// Fails unless the endpoint is the one that the model's name was meant for. It sends nothing of the conversation.
    pub fn confirm(&self, access: &Access) -> impl Future<Output = Result<()>> + use<> {
        let doubt = self.doubtful_model.clone().map(|model| (model, self.endpoint.clone(), access.models.ids()));
        async move {
            match doubt {
                Some((model, endpoint, own_models)) if !endpoint.offers(&model).await => {
                    Err(unknown_model(&model, &own_models))
                }
                _ => Ok(()),
            }
        }
    }
}

fn unknown_model(model: &str, own_models: &[String]) -> Error {
    let own = match own_models {
        [] => String::new(),
        own => format!(" Its own models are {:.500}.", own.join(", ")),
    };
    let message = format!(
        "No provider of this session has the model `{model:.200}`, so nothing was sent.{own} Check the spelling, and \
         write a model of a provider in tenuto.toml as PROVIDER/MODEL."
    );
    Error::new(ErrorCode::ModelNotConfigured, message)
}
