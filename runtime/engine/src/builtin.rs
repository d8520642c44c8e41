//! The tools that need nothing outside the session or its seat, and the agents that need no declaring.

use std::sync::LazyLock;

use serde_json::{Map, json};
use tenuto_protocol::{ASK_USER, Address, CustomAgent, EXIT_PLAN_MODE, Effect, ToolMetadata, ToolSpec, UPDATE_TODOS};

/// No request offers it, since that would change the cached prefix. A model that calls it for a note is understood.
pub(crate) const HANDOFF: &str = "handoff";
pub(crate) const SKILL: &str = "skill";
pub(crate) const TASK: &str = "task";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SeatTool {
    List,
    WhoAmI,
    Send,
    Spawn,
    Update,
    Despawn,
}

const LABEL: (&str, &str) = ("label", "The worker's label: letters, digits, - and _.");
const CHARTER: (&str, &str) = ("charter", "What the worker is for, and how it should report to you.");

static SEAT_TOOLS: LazyLock<[(SeatTool, ToolSpec); 6]> = LazyLock::new(|| {
    let to = [("workspace", "Your own, if left out."), ("label", "`lead`, if left out.")];
    let send = "Sends a message to another seat. It returns when the message is stored, and does not wait for an \
                answer: a reply comes later, as a message of its own, so end your turn to get it.";
    let spawn = "Starts a worker in your workspace. It has a context of its own, and knows only its charter and \
                 what you send it.";
    let kick = ("kick", "Its first message. Without one, it idles.");
    let despawn = "Stops a worker's work and frees its seat.";
    [
        (
            SeatTool::List,
            spec(
                "seats_list",
                "Lists the seats that you can write to.",
                Effect::Read,
                &[],
                &[("workspace", "Only this one.")],
            ),
        ),
        (SeatTool::WhoAmI, spec("seats_whoami", "Gives your own seat.", Effect::Read, &[], &[])),
        (SeatTool::Send, spec("seats_send", send, Effect::Write, &[("message", "All that they need to know.")], &to)),
        (SeatTool::Spawn, spec("seats_spawn", spawn, Effect::Write, &[LABEL, CHARTER], &[kick])),
        (
            SeatTool::Update,
            spec("seats_update", "Gives a worker a new charter.", Effect::Write, &[LABEL, CHARTER], &[]),
        ),
        (SeatTool::Despawn, spec("seats_despawn", despawn, Effect::Write, &[LABEL], &[])),
    ]
});

impl SeatTool {
    pub fn named(name: &str) -> Option<Self> {
        SEAT_TOOLS.iter().find(|(_, spec)| spec.name == name).map(|(tool, _)| *tool)
    }

    pub fn is_for_leads(self) -> bool {
        matches!(self, Self::Spawn | Self::Update | Self::Despawn)
    }
}

pub(crate) fn seat_tools<'a>() -> impl Iterator<Item = &'a ToolSpec> {
    SEAT_TOOLS.iter().map(|(_, spec)| spec)
}

pub(crate) fn is_for(seat: &Address, tool: &str) -> bool {
    seat.is_lead() || !SeatTool::named(tool).is_some_and(SeatTool::is_for_leads)
}

/// They read their own arguments, and pass over those that they do not know.
pub fn agent_tools<'a>() -> impl Iterator<Item = &'a ToolSpec> {
    static SPECS: LazyLock<[ToolSpec; 5]> = LazyLock::new(|| {
        let lenient = |name, description: &str, effect, properties, required: &[&str]| ToolSpec {
            parameters: Some(json!({ "type": "object", "properties": properties, "required": required })),
            metadata: Some(ToolMetadata { effect: Some(effect), ..ToolMetadata::default() }),
            ..spec(name, description, effect, &[], &[])
        };
        let text = |about: &str| json!({ "type": "string", "description": about });
        let ask = "Asks the user one question, and waits for the answer. Use it for what only they can know or decide.";
        let question = json!({
            "question": text("Complete in itself: the user may see nothing else."),
            "choices": { "type": "array", "items": { "type": "string" } },
            "allow_freeform": { "type": "boolean", "description": "Whether an answer may be none of the choices." },
        });
        let skill = "Loads the instructions of a skill that the system message lists.";
        let task = "Gives a task to a sub-agent, and returns its report. It sees none of this conversation, so use it for \
                    work that stands alone and would fill your context. Several in one turn work side by side.";
        let order = json!({
            "agent_type": text("An agent that the system message lists."),
            "prompt": text("All that it needs to know, and what to report."),
            "description": text("A few words for the user."),
            "mode": {
                "type": "string",
                "enum": ["sync", "background"],
                "description": "With `background` you go on at once, and get its report later, as a notice.",
            },
        });
        let exit = "Shows your plan to the user, and waits for their approval, which ends plan mode.";
        let plan = json!({
            "summary": text("The plan in a sentence or two."),
            "plan": text("The whole plan, in Markdown: what you will change, where, and how you will check it."),
        });
        let track = "Replaces your to-do list, which the user sees and which outlasts a summary of this conversation. \
                     Use it for work of three steps or more, and update it as each starts and ends.";
        let status = json!({ "type": "string", "enum": ["pending", "in_progress", "done", "blocked"] });
        let todo = json!({
            "type": "object",
            "properties": { "title": { "type": "string" }, "status": status },
            "required": ["title", "status"],
        });
        [
            lenient(ASK_USER, ask, Effect::Control, question, &["question"]),
            lenient(SKILL, skill, Effect::Read, json!({ "skill": text("Its name.") }), &["skill"]),
            lenient(TASK, task, Effect::Transient, order, &["agent_type", "prompt"]),
            lenient(
                UPDATE_TODOS,
                track,
                Effect::Control,
                json!({ "todos": { "type": "array", "items": todo } }),
                &["todos"],
            ),
            lenient(EXIT_PLAN_MODE, exit, Effect::Control, plan, &["summary", "plan"]),
        ]
    });
    SPECS.iter().chain(crate::job_tools::specs())
}

pub fn agents() -> &'static [CustomAgent] {
    static AGENTS: LazyLock<[CustomAgent; 2]> = LazyLock::new(|| {
        let agent = |name: &str, description: &str, tools| CustomAgent {
            name: name.into(),
            description: Some(description.into()),
            tools,
            ..CustomAgent::default()
        };
        let readers = ["builtin:view", "builtin:grep", "builtin:glob"].map(String::from).to_vec();
        [
            agent("general-purpose", "Has your tools.", None),
            agent("explore", "Searches and reads files, and changes nothing.", Some(readers)),
        ]
    });
    &*AGENTS
}

/// Every parameter is text.
fn spec(
    name: &str,
    description: &str,
    effect: Effect,
    required: &[(&str, &str)],
    optional: &[(&str, &str)],
) -> ToolSpec {
    let property = |(name, about): &(&str, &str)| (name.to_string(), json!({ "type": "string", "description": about }));
    let properties: Map<_, _> = required.iter().chain(optional).map(property).collect();
    let required: Vec<_> = required.iter().map(|(name, _)| name).collect();
    ToolSpec {
        name: name.into(),
        description: Some(description.into()),
        parameters: Some(
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        ),
        skip_permission: Some(true),
        metadata: Some(ToolMetadata { effect: Some(effect), validate: Some(true), ..ToolMetadata::default() }),
        ..ToolSpec::default()
    }
}
