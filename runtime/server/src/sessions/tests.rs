//! No input makes a session panic, so only a test from inside can show what happens if one does.

use tenuto_protocol::{ErrorCode, LogLevel, Result, SessionId, Settings};

use super::Needs;
use crate::{Config, Node, Options, Sources, Unattended};

#[tokio::test]
async fn a_panic_is_a_typed_error_and_the_session_goes_on_from_its_last_commit() {
    let (home, id) = (tempfile::tempdir().unwrap(), SessionId::from("panics"));
    let file = home.path().join("tenuto.toml");
    std::fs::write(&file, "").unwrap();
    let config = Config::load(&Sources { file: Some(file), store: Some("sqlite".into()) }, home.path(), None).unwrap();
    let options = Options {
        requires_workspace_trust: false,
        home: home.path().into(),
        config,
        idle_timeout: None,
        idle_bytes: usize::MAX,
        unattended: Unattended::Never,
    };
    let runtime = Node::start(options).operator.clone();
    let created = runtime.ask(&id, Needs::New, |live| {
        live.engine.create_unattended(Settings::default(), None);
        Ok(live.engine.seq())
    });
    let seq = created.await.unwrap();

    let panicked = runtime.ask(&id, Needs::Stored, |live| -> Result<()> {
        live.engine.log(LogLevel::Info, "never stored".into(), false);
        panic!("a bug");
    });
    assert_eq!(panicked.await.unwrap_err().code, ErrorCode::Internal);
    assert_eq!(runtime.ask(&id, Needs::Stored, |live| Ok(live.engine.seq())).await, Ok(seq));
}
