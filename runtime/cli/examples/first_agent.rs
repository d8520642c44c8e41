use std::time::Duration;

use serde_json::json;
use tenuto_client::protocol::{Payload, ToolAnswer};
use tenuto_client::{Client, Launch, SessionConfig, Tool};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let parameters = json!({ "type": "object", "properties": { "city": { "type": "string" } } });
    let weather = Tool::new("weather", "Gives a city's weather.", parameters, |call| async move {
        let city = call.arguments["city"].as_str().ok_or("no city")?;
        Ok(ToolAnswer::Text(format!("Rain in {city}.")))
    });
    let mut config = SessionConfig::default().tool(weather).approve_all();
    config.options.settings.streaming = Some(true);

    let client = Client::launch(Launch::new("tenuto")).await?;
    let session = client.open_session("trip", config).await?;
    let mut run = session.stream("Do I need an umbrella in Oslo?").await?;
    while let Some(event) = run.next().await? {
        if let Payload::MessageDelta(delta) = event.payload {
            print!("{}", delta.delta_content);
        }
    }
    let result = run.result().await?;
    client.stop(Duration::ZERO).await;
    result.error.map_or(Ok(()), |fault| Err(fault.message.into()))
}
