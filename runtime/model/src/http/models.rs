//! An endpoint's list of models.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tenuto_protocol::{Error, ErrorCode, ModelInfo, Result};
use tokio::time::timeout;

use super::{CallHeaders, Incoming, REPLY_BYTES, Remote, body, request};
use crate::CallOptions;
use crate::endpoint::Kind;
use crate::failure::Failure;
use crate::traits::{Thinking, Traits};

/// What is remembered of a listed model.
pub(super) struct Listed {
    id: String,
    traits: Traits,
}

/// No model is at work on a listing, so it gets less patience than a reply.
const LISTING_DEADLINE: Duration = Duration::from_secs(30);
/// A call that could do without the list waits no longer than this for it.
const SIDE_LISTING_DEADLINE: Duration = Duration::from_secs(5);
const NAME_A_MODEL: &str = "Name a model: in the session, with --model, as `model` in tenuto.toml, or in TENUTO_MODEL.";
/// A failure names this many of the models, which is about what its message has room for.
const MODELS_NAMED: usize = 30;

const WINDOW_FIELDS: [&str; 5] =
    ["context_length", "max_model_len", "max_input_tokens", "max_context_length", "context_window"];

/// Which of the listed models serves a request that names none.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ListedChoice {
    /// A list says nothing of what a model is for or what it costs, so there is a choice only in a list of one.
    Only,
    /// The endpoint is known to list its default first.
    First,
    /// The endpoint is known to list many, so it is not asked.
    Never,
}

impl Remote {
    pub async fn list_models(&self) -> Result<Vec<ModelInfo>> {
        let headers = self.headers(CallOptions::default())?;
        self.fetch_models(&headers, LISTING_DEADLINE).await.map_err(|failure| {
            let failure = failure.report(&self.subject(), &self.secrets_of(&headers), false);
            Error::new(failure.code, failure.message)
        })
    }

    /// The model for a request that names none. The endpoint is asked only until its list has given one.
    pub async fn choose_model(&self, choice: ListedChoice, headers: &CallHeaders) -> Result<String, Failure> {
        let not_configured = |cause: &str| Failure::new(ErrorCode::ModelNotConfigured, cause, NAME_A_MODEL);
        if self.kind == Kind::Azure {
            return Err(not_configured("needs the name of a deployment"));
        }
        if choice == ListedChoice::Never {
            return Err(not_configured("serves many models, and none was named"));
        }
        if let Some(model) = self.chosen_model(choice) {
            return Ok(model);
        }
        let models = match self.fetch_models(headers, LISTING_DEADLINE).await {
            Ok(models) => models,
            Err(failure) if matches!(failure.status, Some(404 | 405 | 501)) => Vec::new(),
            Err(failure) => return Err(failure),
        };
        if models.is_empty() {
            return Err(not_configured("lists no models to choose from"));
        }
        self.chosen_model(choice).ok_or_else(|| {
            let mut names: Vec<&str> = models.iter().take(MODELS_NAMED).map(|model| model.id.as_str()).collect();
            if models.len() > MODELS_NAMED {
                names.push("and more");
            }
            not_configured(&format!("lists {} models, and none was named", models.len())).quoting(names.join(", "))
        })
    }

    /// The choice, if it can be made from a list that has been fetched already.
    pub fn chosen_model(&self, choice: ListedChoice) -> Option<String> {
        // Azure lists the models that could be deployed, and not its deployments.
        if self.kind == Kind::Azure || choice == ListedChoice::Never {
            return None;
        }
        let models = self.models.lock();
        let (first, others) = models.as_ref()?.split_first()?;
        if choice == ListedChoice::Only && others.iter().any(|other| other.id != first.id) {
            return None;
        }
        Some(first.id.clone())
    }

    pub fn has_listed(&self) -> bool {
        self.kind == Kind::Azure || self.models.lock().is_some()
    }

    /// Asks for the list, for what it says of a model that is already named. An endpoint need not have one.
    pub async fn try_listing(&self, headers: &CallHeaders) {
        if self.fetch_models(headers, SIDE_LISTING_DEADLINE).await.is_err() {
            self.models.lock().get_or_insert_default();
        }
    }

    /// Says nothing unless the models have been listed.
    pub fn listed(&self, model: &str) -> Traits {
        self.models.lock().iter().flatten().find(|listed| listed.id == model).map(|it| it.traits).unwrap_or_default()
    }

    async fn fetch_models(&self, headers: &CallHeaders, deadline: Duration) -> Result<Vec<ModelInfo>, Failure> {
        let mut url = self.url("models", "");
        if self.kind == Kind::Anthropic {
            // It lists twenty unless asked, and takes no larger limit.
            url.query_pairs_mut().append_pair("limit", "1000");
        }
        let fetch = async {
            let send = |request| async move { self.successful(self.send(request).await?).await };
            let response = self.authorised(headers, |headers| request(Method::GET, url.clone(), headers), send).await?;
            Incoming::new(response).read_whole(self.deadlines, REPLY_BYTES).await
        };
        let deadline = deadline.min(self.deadlines.silence);
        let mut body = timeout(deadline, fetch).await.map_err(|_| body::silent(deadline))??;
        tenuto_protocol::json::repair(&mut body);
        let listing: Value = serde_json::from_slice(&body).unwrap_or_default();
        let entries = listing["data"].as_array().or(listing.as_array());
        let entries = entries.ok_or_else(|| Failure::invalid("answered /models with something other than a list"))?;
        let (mut models, mut listed) = (Vec::new(), Vec::new());
        for entry in entries {
            let Some(model) = model_info(entry) else { continue };
            listed.push(Listed { id: model.id.clone(), traits: traits_of(&model, entry) });
            models.push(model);
        }
        *self.models.lock() = Some(listed);
        Ok(models)
    }
}

fn traits_of(model: &ModelInfo, entry: &Value) -> Traits {
    let takes = |kind: &str| entry["capabilities"]["thinking"]["types"][kind]["supported"].as_bool();
    Traits {
        vision: model.capabilities["supports"]["vision"].as_bool(),
        context_window: model.capabilities["limits"]["max_context_window_tokens"].as_u64(),
        max_output_tokens: entry["max_tokens"].as_u64().filter(|tokens| *tokens > 0),
        thinking: Thinking { adaptive: takes("adaptive"), enabled: takes("enabled"), disabled: takes("disabled") },
    }
}

/// Stock SDKs need `supports` and `limits` to be there, though most endpoints give neither.
fn model_info(entry: &Value) -> Option<ModelInfo> {
    let id = entry["id"].as_str().filter(|id| !id.is_empty())?;
    let part = |name: &str| entry["capabilities"][name].as_object().cloned().unwrap_or_default();
    let mut limits = part("limits");
    if let Some(window) = WINDOW_FIELDS.iter().find_map(|key| entry[key].as_u64().filter(|tokens| *tokens > 0)) {
        limits.entry("max_context_window_tokens").or_insert(window.into());
    }
    let mut supports = part("supports");
    let modalities = entry["architecture"]["input_modalities"].as_array();
    let stated = ["/capabilities/vision", "/capabilities/image_input/supported"];
    let vision = stated.iter().find_map(|pointer| entry.pointer(pointer)?.as_bool());
    if let Some(vision) = vision.or(modalities.map(|kinds| kinds.iter().any(|kind| kind == "image"))) {
        supports.entry("vision").or_insert(vision.into());
    }
    let name = entry["name"].as_str().or(entry["display_name"].as_str()).unwrap_or(id);
    Some(ModelInfo {
        id: id.into(),
        name: name.into(),
        capabilities: json!({ "supports": supports, "limits": limits }),
    })
}
