"""Drives Tenuto and a real model, over each API, through the stock Python SDK. Start it with `run`.

Usage: check.py TENUTO LLAMA_SERVER MODEL_FILE
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

from copilot import CopilotClient, RuntimeConnection
from copilot.session import PermissionHandler
from copilot.tools import Tool, ToolResult
from llama import serve

PATIENCE = 300
STORY_TOKENS = 1000
WEATHER = {"Paris": "sunny", "Tokyo": "cloudy", "Cairo": "windy", "Oslo": "snowy"}
APIS = {
    "Chat Completions": {"type": "openai"},
    "Responses": {"type": "openai", "wire_api": "responses"},
    "Anthropic Messages": {"type": "anthropic"},
}


class Check:
    def __init__(self, tenuto, llama, home, api):
        self.tenuto, self.llama, self.home, self.api = tenuto, llama, home, api
        self.events = []
        self.cities = []

    def runtime(self):
        """A new process, with a state folder that they all share."""
        environment = {"PATH": os.environ["PATH"], "TENUTO_HOME": str(self.home)}
        return CopilotClient(connection=RuntimeConnection.for_stdio(path=self.tenuto), env=environment)

    def options(self, max_tokens=40, **others):
        """The model is not named, so the runtime has to find it in the server's list."""
        self.events.clear()
        return {
            "provider": {**self.api, "base_url": f"{self.llama.url}/v1", "max_output_tokens": max_tokens},
            "system_message": {"mode": "replace", "content": "You are a helpful assistant."},
            "available_tools": ["get_weather"],
            "streaming": True,
            "on_event": self.events.append,
            "on_permission_request": PermissionHandler.approve_all,
            **others,
        }

    def seen(self, kind):
        return [event.data for event in self.events if event.type.value == kind]

    def streamed(self):
        return "".join(delta.delta_content for delta in self.seen("assistant.message_delta"))

    async def streams_a_reply(self):
        async with self.runtime() as client:
            session = await client.create_session(**self.options())
            reply = await ask(session, "What is the capital of France?")
        deltas, [usage] = self.seen("assistant.message_delta"), self.seen("assistant.usage")
        assert "Paris" in reply and reply == self.streamed() and len(deltas) > 1, reply
        assert usage.input_tokens > 0 and usage.output_tokens >= len(deltas), usage
        print(f"ok  {usage.model} streamed {len(deltas)} deltas: {reply!r}")

    async def completes_a_tool_call(self):
        """So small a model calls a tool only by imitation, so the scripted provider first plays three examples."""
        *examples, city = WEATHER
        script = self.home / "examples.json"
        script.write_text(json.dumps([reply for example in examples for reply in worked_example(example)]))
        parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
        tools = [Tool(name="get_weather", description="Get the weather", parameters=parameters, handler=self.weather)]

        async with self.runtime() as client:
            scripted = {"type": "scripted", "base_url": str(script)}
            session = await client.create_session(**self.options(tools=tools, provider=scripted))
            for example in examples:
                await ask(session, f"What is the weather in {example}?")
        async with self.runtime() as client:
            session = await client.resume_session(session.session_id, **self.options(tools=tools))
            reply = await ask(session, f"What is the weather in {city}?")
        assert self.cities == list(WEATHER) and WEATHER[city] in reply, (self.cities, reply)
        assert len(self.seen("assistant.usage")) == 2
        print(f"ok  after three scripted examples, the model called get_weather({city!r}) and said: {reply!r}")

    async def weather(self, invocation):
        self.cities.append(invocation.arguments["city"])
        return ToolResult(text_result_for_llm=WEATHER[self.cities[-1]])

    async def suspends_and_resumes(self):
        async with self.runtime() as client:
            session = await client.create_session(**self.options(STORY_TOKENS))
            under_way = asyncio.Event()
            session.on(lambda _: len(self.seen("assistant.message_delta")) >= 12 and under_way.set())
            await session.send("My cat is called Biscuit. Write a very long story about her.")
            await asyncio.wait_for(under_way.wait(), PATIENCE)
            await session.rpc.suspend()
            written = await asyncio.to_thread(self.llama.tokens_before_it_stopped)
        partial = self.streamed()
        assert not self.seen("assistant.usage"), "the reply had ended before the suspend"
        assert written < 100, f"the server wrote on, to {written} tokens"
        print(f"ok  suspended in mid-stream, and the server stopped at {written} tokens: {partial!r}")

        async with self.runtime() as client:
            session = await client.resume_session(session.session_id, **self.options())
            stored = [
                event.data.content for event in await session.get_events() if event.type.value == "assistant.message"
            ]
            assert stored == [partial], stored
            reply = await ask(session, "What is my cat called?")
        assert "Biscuit" in reply, reply
        print(f"ok  a new process resumed with that text in the log, and the model recalled: {reply!r}")


def worked_example(city):
    return [
        {"toolCalls": [{"name": "get_weather", "arguments": {"city": city}}]},
        {"text": f"It is {WEATHER[city]} in {city}."},
    ]


async def ask(session, prompt):
    return (await session.send_and_wait(prompt, timeout=PATIENCE)).data.content


async def main(tenuto, llama_server, model):
    with tempfile.TemporaryDirectory() as home, serve(llama_server, model, Path(home, "llama.log")) as llama:
        for name, api in APIS.items():
            print(name)
            check = Check(os.path.abspath(tenuto), llama, Path(home), api)
            await check.streams_a_reply()
            await check.completes_a_tool_call()
            await check.suspends_and_resumes()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
