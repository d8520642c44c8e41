use futures_util::StreamExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::ErrorCode;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;

const LOCAL: &str = "[providers.local]\nbase_url = \"http://127.0.0.1:9/v1\"\n";

fn home_with(file: impl AsRef<[u8]>) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("tenuto.toml"), file).unwrap();
    home
}

fn load(home: &TempDir, variables: &[(&str, &str)]) -> Result<Config> {
    let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
    Config::load_with(&Sources::default(), home.path(), Some("SDK_TOKEN"), &variable)
}

async fn ask(endpoint: Result<Endpoint>) -> Option<ModelEvent> {
    let request = ModelRequest {
        model: None,
        reasoning_effort: None,
        system: String::new(),
        tools: Vec::new(),
        history: &[Entry::User { text: "hi".into() }],
        stream: false,
        output: None,
        vision: None,
    };
    Conversation::default().call(&endpoint.unwrap(), request, CallOptions::default()).next().await
}

/// The head and body of the request that a configuration gives. `URL` in it stands for a real server.
async fn request(file: &str, variables: &[(&str, &str)]) -> (String, Value) {
    request_by(Config::default_endpoint, file, variables).await
}

async fn request_by(
    choose: impl Fn(&Config) -> Result<Endpoint>,
    file: &str,
    variables: &[(&str, &str)],
) -> (String, Value) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let values: Vec<String> = variables.iter().map(|it| it.1.replace("URL", &url)).collect();
    let variables: Vec<_> = variables.iter().zip(&values).map(|(it, value)| (it.0, value.as_str())).collect();
    let config = load(&home_with(file.replace("URL", &url)), &variables).unwrap();
    let serve = async {
        let mut socket = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while socket.read_line(&mut head).await.unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        socket.read_exact(&mut body).await.unwrap();
        socket.write_all(b"HTTP/1.1 400 No\r\nconnection: close\r\n\r\n").await.unwrap();
        (head, serde_json::from_slice(&body).unwrap())
    };
    tokio::join!(serve, ask(choose(&config))).0
}

#[tokio::test]
async fn every_key_of_the_file_reaches_the_request_however_the_file_was_saved() {
    let file = r#"model = "from-file"
        provider = "used"
        [providers.other]
        base_url = "URL/other"
        api_key_env = "UNSET"
        [providers.used]
        base_url = "URL/v1"
        api_key_env = "KEY"
        headers = { X-Team = "blue" }
        headers_env = { X-Gate = "GATE" }
        max_output_tokens = 1_000
        extra_body = { temperature = 0.5, top_k = 4, stop = [" a "] }
        compat.max_completion_tokens = true
        timeouts.silence_ms = 60_000
    "#;
    let variables = [("KEY", "k1"), ("GATE", "g1"), ("TENUTO_MODEL", "no"), ("OPENAI_BASE_URL", "URL/no")];
    for saved in [file.to_owned(), format!("\u{feff}{}", file.replace('\n', " \r\n\r\n"))] {
        let (head, body) = request(&saved, &variables).await;
        for line in ["POST /v1/chat/completions ", "authorization: Bearer k1", "x-team: blue", "x-gate: g1"] {
            assert!(head.contains(line), "{line} in {head}");
        }
        let expected = json!({"messages": [{"role": "user", "content": "hi"}], "model": "from-file", "stream": true,
            "stream_options": {"include_usage": true}, "max_completion_tokens": 1000, "temperature": 0.5, "top_k": 4, "stop": [" a "]});
        assert_eq!(body, expected);
    }
}

#[tokio::test]
async fn each_source_gets_only_its_own_credential() {
    let keys = [("OPENAI_API_KEY", "openai-key"), ("SDK_TOKEN", "sdk-token"), ("TENUTO_MODEL", "m")];
    let copilot = [&keys[..], &[("COPILOT_API_URL", "URL")]].concat();
    let both = [&copilot[..], &[("OPENAI_BASE_URL", "URL/v1")]].concat();

    let (head, body) = request("", &copilot).await;
    assert!(head.starts_with("POST /chat/completions ") && head.contains("Bearer sdk-token"), "{head}");
    assert_eq!(body["model"], "m");
    let (head, _) = request("", &both).await;
    assert!(head.starts_with("POST /v1/chat/completions ") && head.contains("Bearer openai-key"), "{head}");
    let (head, _) = request("providers.a.base_url = 'URL/file'", &both).await;
    assert!(head.starts_with("POST /file/chat/completions ") && !head.contains("authorization"), "{head}");
}

#[tokio::test]
async fn an_anthropic_key_is_enough_but_yields_to_any_other_endpoint() {
    let alone = load(&home_with(""), &[("ANTHROPIC_API_KEY", "key")]).unwrap().default_endpoint().unwrap();
    assert_eq!(format!("{alone:?}"), "https://api.anthropic.com/v1");

    let variables = [("ANTHROPIC_API_KEY", "a-key"), ("ANTHROPIC_BASE_URL", "URL"), ("TENUTO_MODEL", "m")];
    let (head, _) = request("", &variables).await;
    assert!(head.starts_with("POST /v1/messages ") && head.contains("x-api-key: a-key"), "{head}");
    let (head, _) = request("", &[&variables[..], &[("ANTHROPIC_AUTH_TOKEN", "token")]].concat()).await;
    assert!(head.contains("authorization: Bearer token") && !head.contains("a-key"), "{head}");
    let (head, _) = request("", &[&variables[..], &[("COPILOT_API_URL", "URL")]].concat()).await;
    assert!(head.starts_with("POST /chat/completions ") && !head.contains("a-key"), "{head}");
}

#[tokio::test]
async fn a_model_that_starts_with_the_name_of_a_provider_goes_to_it() {
    let providers = r#"
        [providers.cloud]
        type = "azure"
        base_url = "URL"
        wire_api = "responses"
        azure.api_version = "2025-04-01-preview"
        bearer_token_env = "TOKEN"
        [providers.local]
        base_url = "URL/v1"
    "#;
    let (variables, file) = ([("TOKEN", "t1")], format!("model = 'local/org/m'{providers}"));
    let (head, body) = request_by(|config| config.route("cloud/big").unwrap(), &file, &variables).await;
    assert!(head.starts_with("POST /openai/responses?api-version=2025-04-01-preview ") && head.contains("Bearer t1"));
    assert_eq!(body["model"], "big");
    for top in
        ["model = 'local/org/m'", "model = 'local/org/m'\nprovider = 'cloud'", "model = 'org/m'\nprovider = 'local'"]
    {
        let (head, body) = request(&format!("{top}{providers}"), &variables).await;
        assert!(head.starts_with("POST /v1/chat/completions ") && body["model"] == "org/m", "{top}: {head}");
    }
    let config = load(&home_with(file.replace("URL", "http://127.0.0.1:9")), &[]).unwrap();
    assert!(["org/m", "local", "local/"].iter().all(|model| config.route(model).is_none()));
    assert_eq!(config.route("cloud/big").unwrap().unwrap_err().code, ErrorCode::ModelNotConfigured);
}

#[test]
fn every_variable_that_holds_a_secret_is_named() {
    let home = home_with(format!(
        "{LOCAL}api_key_env = 'A'\nbearer_token_env = 'B'\nheaders_env.X = 'C'\n\
         [tokens.t]\nscope = 'viewer'\ntoken_env = 'D'"
    ));
    let config = load(&home, &[("OPENAI_BASE_URL", "http://me:pw@localhost"), ("COPILOT_API_URL", "http://localhost")]);
    let (config, expected) = (config.unwrap(), ["A", "B", "C", "D", "SDK_TOKEN", "TENUTO_TOKEN", "OPENAI_BASE_URL"]);
    let names = config.secret_variables();
    assert!(expected.iter().all(|name| names.contains(&name.to_string())), "{names:?}");
    assert!(!names.contains(&"COPILOT_API_URL".into()));
    assert_eq!(config.file(), Some(&*home.path().join("tenuto.toml")));
    assert_eq!(load(&tempfile::tempdir().unwrap(), &[]).unwrap().file(), None);
}

#[tokio::test]
async fn a_script_is_found_beside_the_file_that_names_it() {
    let other = home_with("[providers.test]\ntype = 'scripted'\nscript = 'replies.json'\nrecord = 'seen.jsonl'");
    std::fs::write(other.path().join("replies.json"), r#"[{"text": "from the script"}]"#).unwrap();
    let file = other.path().join("tenuto.toml");
    let config = load(&home_with(LOCAL), &[("TENUTO_CONFIG", file.to_str().unwrap())]).unwrap();
    let answer = ask(config.default_endpoint()).await;
    assert!(matches!(answer, Some(ModelEvent::Finished(reply)) if reply.text == "from the script"));
    assert_eq!(std::fs::read_to_string(other.path().join("seen.jsonl")).unwrap().lines().count(), 1);
}

#[test]
fn a_named_file_outranks_the_variable_and_must_exist() {
    let home = home_with(LOCAL);
    let variable = |_: &str| Some(home.path().join("tenuto.toml").to_string_lossy().into());
    let error = Config::load_with(
        &Sources { file: Some(home.path().join("absent.toml")), store: None },
        home.path(),
        None,
        &variable,
    )
    .unwrap_err();
    assert!(error.code == ErrorCode::InvalidConfig && error.message.contains("absent.toml"), "{error}");
}

#[test]
fn with_keys_alone_the_models_name_chooses_the_vendor() {
    const OPENAI: Option<&str> = Some("https://api.openai.com");
    const ANTHROPIC: Option<&str> = Some("https://api.anthropic.com");
    let (openai, anthropic) = (("OPENAI_API_KEY", "key"), ("ANTHROPIC_API_KEY", "key"));
    let gateway = ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9");
    for (variables, model, origin) in [
        (&[openai][..], "gpt-6-sol", OPENAI),
        (&[openai], "qwen3", None),
        (&[openai], "claude-opus-5", None),
        (&[anthropic], "gpt-6-sol", None),
        (&[openai, anthropic], "gpt-6-sol", OPENAI),
        (&[openai, anthropic], "o4-mini", OPENAI),
        (&[openai, anthropic], "claude-opus-5", ANTHROPIC),
        (&[openai, anthropic, gateway], "gpt-6-sol", Some(gateway.1)),
    ] {
        let of_session = load(&home_with(""), variables).unwrap().endpoint_for(Some(model));
        let with_default = [variables, &[("TENUTO_MODEL", model)]].concat();
        let by_default = load(&home_with(""), &with_default).unwrap().endpoint_for(None);
        for chosen in [of_session, by_default] {
            assert_eq!(chosen.ok().map(|(_, stored)| stored.origin).as_deref(), origin, "{model} with {variables:?}");
        }
    }
}

#[test]
fn a_fault_of_the_environment_fails_only_what_needs_a_model() {
    let fault = |home, variables| load(&home, variables).unwrap().default_endpoint().unwrap_err();
    let none = fault(tempfile::tempdir().unwrap(), &[("OPENAI_API_KEY", "key"), ("TENUTO_MODEL", "qwen3")]);
    assert!(none.code == ErrorCode::ModelNotConfigured && none.message.contains("OPENAI_BASE_URL"), "{none}");
    let bad = fault(home_with(""), &[("OPENAI_BASE_URL", "localhost:8080")]);
    assert!(bad.message.starts_with("OPENAI_BASE_URL is not an http"), "{bad}");
    let unset = fault(home_with(format!("{LOCAL}api_key_env = 'gsk_SECRET'")), &[]);
    assert!(unset.message.contains("line 3: The variable named here is not set"), "{unset}");
}

#[test]
fn a_bad_line_is_refused_with_its_number_and_a_cure_but_never_a_secret() {
    for (line, expected) in [
        ("apikey = 'SECRET'", "Did you mean `api_key`?"),
        ("API_KEY = 'SECRET'", "Did you mean `api_key`?"),
        ("SECRETxyz = 1", "The keys here are: type, base_url"),
        ("model = 'SECRET'", "Move it to the top"),
        ("silence_ms = 5", "Move it under [providers.NAME.timeouts]"),
        ("api_key = SECRET", "not valid TOML"),
        ("api_key = \"SECRET", "not valid TOML"),
        ("api_key = ['SECRET']", "`api_key` must be text"),
        ("api_key = \"SECRET\\nx\"", "`api_key` has a line break"),
        ("api_key_env = 'sk-SECRET'", "a variable's name"),
        ("headers = 'SECRET'", "must be a table"),
        ("headers = { 'Authorization: SECRET' = 'x' }", "name is not valid"),
        ("max_retries = 'SECRET'", "a whole number"),
        ("max_retries = -1", "a whole number"),
        ("max_retries = 99", "`max_retries` must be at most 20"),
        ("timeouts.silence_ms = 0", "`timeouts.silence_ms` must be from 1"),
        ("compat.stream_usage = 'no'", "true or false"),
        ("type = 'SECRET'", "`type` must be \"openai\""),
        ("ca_file = 'absent.pem'", "`ca_file` names a file that cannot be read"),
        ("wire_api = 'SECRET'", "`wire_api` must be"),
        ("azure.api_version = '1'", "`azure` is for the type"),
        ("compat.thinking_budget = true", "`compat.thinking_budget` does not apply"),
        ("api_key_command = ['SECRET']", "`api_key_command` must be text"),
        ("script = 'a.json'", "needs type = \"scripted\""),
        ("extra_body.stream = true", "cannot set `stream`"),
    ] {
        let error = load(&home_with(format!("{LOCAL}{line}\n")), &[]).unwrap_err();
        let message = &error.message;
        assert_eq!(error.code, ErrorCode::InvalidConfig);
        assert!(message.contains("line 3: ") && message.contains(expected), "{line}: {message}");
        assert!(!message.contains("SECRET"), "{message}");
    }
}

#[test]
fn a_file_that_is_wrong_as_a_whole_is_refused() {
    let utf16: Vec<u8> = LOCAL.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, expected) in [
        (utf16, "Save the file as UTF-8"),
        (b"# caf\xe9".into(), "Save the file as UTF-8"),
        (vec![b'\n'; 2 << 20], "larger than 1 MiB"),
        (format!("a = {}", "[".repeat(100_000)).into(), "not valid TOML"),
        (format!("{LOCAL}extra_body{} = 1", ".a".repeat(100_000)).into(), "not valid TOML"),
        ("\n[providers.local]".into(), "line 2: The provider's `base_url` is missing"),
        (format!("provider = 'locl'\n{LOCAL}").into(), "one of the providers: local"),
        (format!("{LOCAL}{}", LOCAL.replace("local", "second")).into(), "provider = \"local\""),
    ] {
        let error = load(&home_with(file), &[]).unwrap_err();
        assert!(error.message.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn the_examples_in_the_manual_load() {
    let manual = include_str!("../../../../docs/configuration.md");
    let examples: Vec<&str> = manual.split("```toml\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let home = home_with(example);
        std::fs::write(home.path().join("replies.json"), "[]").unwrap();
        let keys =
            ["OPENAI_API_KEY", "GATEWAY_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY"].map(|name| (name, "key"));
        load(&home, &keys).unwrap().default_endpoint().unwrap();
    }
}
