//! `tenuto demo`: an application whose runtime is killed at an approval, and which finishes in a new one.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;
use tenuto_client::{Client, Events, Invocation, Launch, Opening, SessionConfig, Tool, Verdict};
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::{
    Decision, DecisionKind, Error, ErrorCode, Payload, ProviderConfig, RequestId, Result, ScriptedCall, ScriptedReply,
    SessionId, ToolAnswer,
};
use tenuto_server::{Config, Sources};

use crate::home;

const PROMPT: &str = "Deploy version 1.2 with the deploy tool.";
/// A model that has not got there after this many turns is going round in circles.
const MOST_TURNS: usize = 5;

macro_rules! say {
    ($($line:tt)*) => { drop(writeln!(std::io::stdout(), $($line)*)) };
}

struct Demo {
    launch: Launch,
    /// Replaces the configured model.
    script: Option<ProviderConfig>,
    sidecar: Option<Client>,
}

pub async fn run(sources: &Sources) -> Result<()> {
    let own_home = home::state_folder()?;
    let script = match Config::load(sources, &own_home, None)?.default_endpoint() {
        Ok(endpoint) => {
            say!("Model: {endpoint:?}, as configured.\n");
            None
        }
        Err(absent) if absent.code == ErrorCode::ModelNotConfigured => {
            say!("Model: scripted, a fixed list of replies.\n({absent})\n");
            Some(script())
        }
        Err(fault) => return Err(fault),
    };
    let mut launch = Launch::new(std::env::current_exe().map_err(|cause| cannot("find its own executable", cause))?);
    launch.args = vec!["--store=sqlite".into()];
    if let Some(file) = sidecar_config(sources.file.as_deref(), &own_home) {
        launch.args.extend(["--config".into(), file.to_string_lossy().into()]);
    }
    let home = temporary_home().map_err(|cause| cannot("make a temporary folder", cause))?;
    launch.home = Some(home.path().into());

    let mut demo = Demo { launch, script, sidecar: None };
    let outcome = tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Err(Error::new(ErrorCode::UserAborted, "The demo was interrupted.")),
        outcome = demo.play() => outcome,
    };
    demo.kill_sidecar().await;
    outcome.and(home.close().map_err(|cause| cannot("remove its temporary folder", cause)))
}

impl Demo {
    async fn play(&mut self) -> Result<()> {
        let (session, request) = loop {
            if let Some(waiting) = self.reach_approval().await? {
                break waiting;
            }
            say!("\nThe model did not call the tool, so the demo starts again.");
            say!("Model: scripted, a fixed list of replies.\n");
            self.script = Some(script());
            self.kill_sidecar().await;
        };
        self.kill_sidecar().await;
        say!("4. Killed the runtime with SIGKILL.");
        self.finish(session, request).await
    }

    /// Gives `None` if the model never asks for the tool.
    async fn reach_approval(&mut self) -> Result<Option<(SessionId, RequestId)>> {
        let client = self.start_sidecar().await?;
        say!("1. Started a runtime, process {}.", client.pid().unwrap_or_default());
        let config = self.config().on_permission(|_| async { Ok(Verdict::LeaveOpen) });
        let (session, mut events) = client.attach(Opening::Create, config).await?;
        session.send(PROMPT).await?;
        say!("2. Sent: {PROMPT}");

        let asked = first(&mut events, |payload| match payload {
            Payload::PermissionRequested(asked) => Some(asked),
            _ => None,
        });
        let Some(asked) = asked.await? else { return Ok(None) };
        say!("3. The model calls deploy({}), which waits for approval.", asked.permission_request.args);
        Ok(Some((session.id().clone(), asked.request_id)))
    }

    async fn finish(&mut self, session: SessionId, request: RequestId) -> Result<()> {
        let client = self.start_sidecar().await?;
        say!("5. Started a new runtime, process {}, and resumed the session.", client.pid().unwrap_or_default());
        let mut config = self.config().on_permission(move |ask| {
            let verdict = if ask.request_id == request {
                say!("6. The same request is still open. Approved it.");
                Verdict::approve()
            } else {
                // A refusal without feedback ends the run.
                Verdict::Answer { decision: Decision { kind: DecisionKind::Reject, feedback: None }, arguments: None }
            };
            async { Ok(verdict) }
        });
        config.options.session_id = Some(session);
        let (session, mut events) = client.attach(Opening::Resume, config).await?;
        first(&mut events, |_| None::<()>).await?;

        let transcript = session.transcript().await?;
        let deployed = transcript.calls.iter().filter(|call| call.result.is_some()).count();
        if !transcript.final_assistant_text.is_empty() {
            say!("8. The model says: {}", transcript.final_assistant_text.trim());
        }
        say!("\nOne run, two runtimes. Deployments in its log: {deployed}.");
        Ok(())
    }

    fn config(&self) -> SessionConfig {
        let parameters =
            json!({ "type": "object", "properties": { "version": { "type": "string" } }, "required": ["version"] });
        let deploy = Tool::new("deploy", "Deploys a version of the application.", parameters, |call: Invocation| {
            say!("7. deploy({}) runs in this application, and only pretends.", call.arguments);
            async { Ok(ToolAnswer::Text("Deployed.".into())) }
        });
        let mut config = SessionConfig::default().tool(deploy);
        config.options.provider = self.script.clone();
        config
    }

    async fn start_sidecar(&mut self) -> Result<Client> {
        Ok(self.sidecar.insert(Client::launch(self.launch.clone()).await?).clone())
    }

    async fn kill_sidecar(&mut self) {
        if let Some(sidecar) = self.sidecar.take() {
            sidecar.force_stop().await;
        }
    }
}

/// Reads until `pick` takes an event, or the run ends or uses up its turns. A run that fails is an error.
async fn first<T>(events: &mut Events, pick: impl Fn(Payload) -> Option<T>) -> Result<Option<T>> {
    let mut turns = 0;
    while turns <= MOST_TURNS {
        match events.next().await?.payload {
            Payload::RunEnded(RunEnded { error: Some(fault), .. }) => {
                return Err(Error::new(fault.code, format!("The run failed. {}", fault.message)));
            }
            Payload::RunEnded(_) => break,
            Payload::TurnStart(_) => turns += 1,
            other => match pick(other) {
                None => {}
                picked => return Ok(picked),
            },
        }
    }
    Ok(None)
}

fn script() -> ProviderConfig {
    let deploy = ScriptedCall { name: "deploy".into(), arguments: Some(json!({ "version": "1.2" })), id: None };
    ProviderConfig::scripted(vec![
        ScriptedReply { tool_calls: Some(vec![deploy]), ..ScriptedReply::default() },
        ScriptedReply { text: Some("Version 1.2 is live.".into()), ..ScriptedReply::default() },
    ])
}

/// The sidecar inherits `TENUTO_CONFIG`, but has another state folder, and would not find the file in this one.
fn sidecar_config(explicit: Option<&Path>, own_home: &Path) -> Option<PathBuf> {
    let is_inherited = std::env::var("TENUTO_CONFIG").is_ok_and(|file| !file.trim().is_empty());
    let in_home = || Some(own_home.join("tenuto.toml")).filter(|file| !is_inherited && file.exists());
    explicit.map(Path::to_owned).or_else(in_home)
}

fn temporary_home() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("tenuto-demo-").tempdir()
}

fn cannot(what: &str, cause: std::io::Error) -> Error {
    Error::new(ErrorCode::LaunchFailed, format!("The demo cannot {what}: {cause}. Check the path's permissions."))
}
