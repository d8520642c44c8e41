use tenuto_protocol::{Seated, SectionAction, Settings, SystemMessageMode};

const IDENTITY: &str = "You are an assistant inside an application. Do what the user asks, with the tools on offer.";
const TONE: &str = "Be direct and brief. Say so when you are unsure, or when something did not work.";
const TOOL_INSTRUCTIONS: &str = "A tool call can be refused or stopped. When a result says that a call's outcome is \
    unknown, find out what happened before you repeat it.";

/// The system message. It depends on no event of a run, so a request's prefix stays the same from turn to turn.
pub(crate) fn system_message(settings: &Settings, seated: Option<&Seated>) -> String {
    let own = from_settings(settings);
    let Some(Seated { seat, charter, .. }) = seated else { return own };
    let role = if seat.is_lead() { "lead" } else { "worker, and report to its lead" };
    let charter = charter.as_ref().map(|charter| format!("\n\nYour charter: {charter}")).unwrap_or_default();
    format!("{own}\n\nYou are the agent at the seat {seat}: that workspace's {role}.{charter}").trim_start().into()
}

fn from_settings(settings: &Settings) -> String {
    let custom = settings.system_message.as_ref();
    let content = custom.and_then(|custom| custom.content.clone());
    let mode = custom.and_then(|custom| custom.mode);
    if mode == Some(SystemMessageMode::Replace) {
        return content.unwrap_or_default();
    }
    let place = settings.working_directory.as_ref().map(|cwd| format!("The working directory is {cwd}."));
    let mut sections = vec![
        ("preamble", String::new()),
        ("identity", IDENTITY.into()),
        ("tone", TONE.into()),
        ("environment_context", place.unwrap_or_default()),
        ("tool_instructions", TOOL_INSTRUCTIONS.into()),
    ];
    let edits = custom.filter(|_| mode == Some(SystemMessageMode::Customize)).and_then(|it| it.sections.as_ref());
    for (name, edit) in edits.into_iter().flatten() {
        let index = sections.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            sections.push((name, String::new()));
            sections.len() - 1
        });
        let (text, new) = (&mut sections[index].1, edit.content.as_deref().unwrap_or_default());
        match edit.action {
            SectionAction::Replace => *text = new.into(),
            SectionAction::Remove => text.clear(),
            SectionAction::Append => *text = format!("{text}\n{new}").trim_start().into(),
            SectionAction::Prepend => *text = format!("{new}\n{text}").trim_end().into(),
            SectionAction::Preserve | SectionAction::Transform => {}
        }
    }
    let parts = sections.into_iter().map(|(_, text)| text).chain(content).filter(|text| !text.is_empty());
    parts.collect::<Vec<_>>().join("\n\n")
}
