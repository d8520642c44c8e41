from tenuto import BlockingClient, tool
from tenuto.testing import ScriptedModel, call


@tool(skip_permission=True)
def weather(city: str) -> str:
    """Gives the weather in a city."""
    return f"Rain in {city}"


model = ScriptedModel(call("weather", city="Oslo"), "Take an umbrella.")  # Stands in for a real provider.
with BlockingClient() as client:
    session = client.create_session(tools=[weather], provider=model.provider)
    print(session.run("What should I bring to Oslo?").final_text)
