//! What the editor lets a person choose for a session: its mode and its model.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1 as acp;
use tenuto_protocol::methods::{GetMode, GetModel, ListModels, SetMode, SwitchModel};
use tenuto_protocol::{
    Empty, Error, ModelInfo, Result, SessionId, SessionMode, SessionRef, SetModeParams, SwitchModelParams,
};
use tenuto_server::Visitor;
use tokio::sync::OnceCell;

pub const MODE: &str = "mode";
const MODEL: &str = "model";
/// Stands for the model of a session that has named none.
const USUAL_MODEL: &str = "default";
/// An endpoint that is slow to list its models must not keep a session from opening.
const LISTING: Duration = Duration::from_secs(3);

/// Each with its id, its name and what it does.
const MODES: [(SessionMode, &str, &str, &str); 3] = [
    (SessionMode::Interactive, "interactive", "Interactive", "Works, and asks when it needs to."),
    (SessionMode::Plan, "plan", "Plan", "Changes nothing until you approve its plan."),
    (SessionMode::Autopilot, "autopilot", "Autopilot", "Asks no questions. Its calls still need approval."),
];

#[derive(Clone)]
pub struct Choices {
    visitor: Visitor,
    /// The endpoint is asked once. If it gives no list, a session offers only its own model.
    models: Arc<OnceCell<Vec<ModelInfo>>>,
}

/// The mode is in both, since older editors know only `modes`.
pub struct Chosen {
    pub modes: acp::SessionModeState,
    pub options: Vec<acp::SessionConfigOption>,
}

impl Choices {
    pub fn new(visitor: Visitor) -> Self {
        Self { visitor, models: Arc::default() }
    }

    pub async fn of(&self, id: &SessionId) -> Result<Chosen> {
        let listed = self.models.get_or_init(|| self.list_models()).await;
        let session = SessionRef { session_id: id.clone() };
        let mode = id_of(self.visitor.ask::<GetMode>(&session).await?);
        let model = self.visitor.ask::<GetModel>(&session).await?.model_id;
        let modes = MODES.map(|(_, id, name, description)| acp::SessionMode::new(id, name).description(description));
        let options = vec![mode_option(mode), model_option(model, listed)];
        Ok(Chosen { modes: acp::SessionModeState::new(mode, modes.into()), options })
    }

    pub async fn set(&self, id: &SessionId, option: &str, value: &str) -> Result<()> {
        match option {
            MODE => self.set_mode(id, value).await,
            MODEL => self.set_model(id, value).await,
            _ => Err(Error::invalid_params(format!("There is no option `{option:.100}`. Use `mode` or `model`."))),
        }
    }

    async fn set_mode(&self, id: &SessionId, value: &str) -> Result<()> {
        let Some((mode, ..)) = MODES.into_iter().find(|(_, id, ..)| *id == value) else {
            let known = MODES.map(|(_, id, ..)| id).join(", ");
            return Err(Error::invalid_params(format!("There is no mode `{value:.100}`. Use one of: {known}.")));
        };
        self.visitor.ask::<SetMode>(&SetModeParams { session_id: id.clone(), mode }).await.map(drop)
    }

    async fn set_model(&self, id: &SessionId, value: &str) -> Result<()> {
        if value.trim().is_empty() {
            return Err(Error::invalid_params("The model's name is empty. Give the `value` of one of the choices."));
        }
        if value == USUAL_MODEL
            && self.visitor.ask::<GetModel>(&SessionRef { session_id: id.clone() }).await?.model_id.is_none()
        {
            return Ok(());
        }
        if !self.visitor.is_attached(id) {
            return Err(Error::session_in_use(id));
        }
        let params = SwitchModelParams {
            session_id: id.clone(),
            model_id: value.into(),
            provider_id: None,
            reasoning_effort: None,
            model_capabilities: None,
            other: Default::default(),
        };
        self.visitor.ask::<SwitchModel>(&params).await.map(drop)
    }

    async fn list_models(&self) -> Vec<ModelInfo> {
        match tokio::time::timeout(LISTING, self.visitor.ask::<ListModels>(&Empty {})).await {
            Ok(Ok(list)) => list.models,
            _ => Vec::new(),
        }
    }
}

fn id_of(mode: SessionMode) -> &'static str {
    MODES.into_iter().find(|(known, ..)| *known == mode).map(|(_, id, ..)| id).unwrap_or_default()
}

fn mode_option(current: &'static str) -> acp::SessionConfigOption {
    let mut choices = Vec::new();
    for (_, id, name, description) in MODES {
        choices.push(acp::SessionConfigSelectOption::new(id, name).description(description));
    }
    acp::SessionConfigOption::select(MODE, "Mode", current, choices).category(acp::SessionConfigOptionCategory::Mode)
}

fn model_option(current: Option<String>, listed: &[ModelInfo]) -> acp::SessionConfigOption {
    let mut choices = Vec::new();
    match &current {
        None => choices.push(acp::SessionConfigSelectOption::new(USUAL_MODEL, "The configured model")),
        Some(own) if listed.iter().all(|model| model.id != *own) => {
            choices.push(acp::SessionConfigSelectOption::new(own.clone(), own));
        }
        Some(_) => {}
    }
    choices.extend(listed.iter().map(|model| acp::SessionConfigSelectOption::new(model.id.clone(), &model.name)));
    let current = current.unwrap_or_else(|| USUAL_MODEL.into());
    acp::SessionConfigOption::select(MODEL, "Model", current, choices).category(acp::SessionConfigOptionCategory::Model)
}
