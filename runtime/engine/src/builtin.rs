//! The tools that a seat brings, and the one that ends a handoff.

use std::sync::LazyLock;

use serde_json::{Map, json};
use tenuto_protocol::{Address, Effect, ToolMetadata, ToolSpec};

pub(crate) const HANDOFF: &str = "handoff";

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

pub(crate) fn seat_tool(name: &str) -> Option<&'static ToolSpec> {
    SEAT_TOOLS.iter().map(|(_, spec)| spec).find(|spec| spec.name == name)
}

pub(crate) fn offered_to(seat: &Address) -> impl Iterator<Item = &'static ToolSpec> {
    SEAT_TOOLS.iter().filter(|(tool, _)| seat.is_lead() || !tool.is_for_leads()).map(|(_, spec)| spec)
}

pub(crate) fn handoff() -> &'static ToolSpec {
    static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
        let description = "Ends a handoff, and passes your note to the context that takes over.";
        spec(HANDOFF, description, Effect::Control, &[("note", "At most 400 words.")], &[])
    });
    &SPEC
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
