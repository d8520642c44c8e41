from tenuto import BlockingClient, tool
from tenuto.testing import ScriptedModel, call


@tool(skip_permission=True)  # Otherwise each call needs an approval.
def weather(city: str) -> str:
    """Gives the weather in a city."""
    return f"Rain in {city}"


model = ScriptedModel(call("weather", city="Oslo"), "Take an umbrella.")  # Stands in for a real provider.
with BlockingClient() as client:
    result = client.create_session(tools=[weather], provider=model.provider).run("What should I bring to Oslo?")
    print(result.error or result.final_text)
