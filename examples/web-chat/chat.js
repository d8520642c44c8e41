// A chat with a Tenuto thread, through AG-UI's own client. The page stores nothing: the thread's id is in its address,
// and a run with no new message brings back the conversation and whatever waits for an answer.

import { HttpAgent } from "@ag-ui/client";

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// The model can call this tool, and the page carries it out.
const tools = [
  {
    name: "set_title",
    description: "Sets the title of the browser's tab.",
    parameters: { type: "object", properties: { title: { type: "string" } }, required: ["title"] },
  },
];

location.hash ||= crypto.randomUUID();
const threadId = location.hash.slice(1);
let agent;

byId("connection").onsubmit = (event) => {
  event.preventDefault();
  agent?.abortRun();
  const headers = { Authorization: `Bearer ${byId("token").value.trim()}` };
  agent = new HttpAgent({ url: new URL("/v1/ag-ui", byId("server").value).href, threadId, headers });
  run();
};

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  agent.addMessage({ id: crypto.randomUUID(), role: "user", content: byId("prompt").value });
  byId("prompt").value = "";
  run();
};

// Closing the stream would leave the run going, so the thread is told to stop.
byId("stop").onclick = () => {
  const url = new URL(`/v1/threads/${encodeURIComponent(threadId)}/abort`, agent.url);
  fetch(url, { method: "POST", headers: agent.headers }).catch(showError);
};

async function run(resume) {
  let pendingCalls = [];
  const subscriber = {
    onMessagesChanged: ({ messages }) => showMessages(messages),
    onRunErrorEvent: ({ event }) => showError(event),
    onRunFinishedEvent: ({ pendingToolCallIds }) => {
      pendingCalls = pendingToolCallIds ?? [];
    },
  };
  byId("error").textContent = "";
  byId("interrupts").replaceChildren();
  byId("send").disabled = true;
  byId("stop").disabled = false;
  showMessages(agent.messages);
  await agent.runAgent({ tools, resume }, subscriber).catch(showError);

  if (pendingCalls.length > 0) {
    pendingCalls.forEach(setTitle);
    return run();
  }
  showInterrupts(agent.pendingInterrupts);
  byId("send").disabled = agent.pendingInterrupts.length > 0;
  byId("stop").disabled = true;
}

function setTitle(toolCallId) {
  const call = agent.messages.flatMap((message) => message.toolCalls ?? []).find(({ id }) => id === toolCallId);
  document.title = JSON.parse(call.function.arguments).title;
  agent.addMessage({ id: crypto.randomUUID(), role: "tool", toolCallId, content: "The title is set." });
}

function showMessages(messages) {
  const said = messages.filter(({ content }) => typeof content === "string" && content !== "");
  const lines = said.map(({ role, content }) => element("p", { className: role, textContent: content }));
  byId("messages").replaceChildren(...lines);
}

// AG-UI takes all the answers at once, so the run starts when the last has been given.
function showInterrupts(interrupts) {
  const resume = [];
  for (const interrupt of interrupts) {
    const box = element("fieldset");
    const button = (textContent, payload) => {
      const onclick = () => {
        box.disabled = true;
        const entry = payload ? { status: "resolved", payload: payload() } : { status: "cancelled" };
        resume.push({ interruptId: interrupt.id, ...entry });
        if (resume.length === interrupts.length) run(resume);
      };
      return element("button", { textContent, onclick });
    };
    box.append(element("legend", { textContent: interrupt.message }));
    if (interrupt.reason === "tool_call") {
      box.append(button("Approve", () => ({ approved: true })));
      box.append(button("Deny", () => ({ approved: false })));
    } else {
      const field = element("input", { ariaLabel: "Answer" });
      box.append(field, button("Answer", () => ({ answer: field.value })));
    }
    box.append(button("Skip"));
    byId("interrupts").append(box);
  }
}

function showError({ message }) {
  byId("error").textContent = message;
}
