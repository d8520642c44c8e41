use serde_json::{Map, Value};
use tenuto_protocol::Result;

use crate::reply::Reader;
use crate::request::{History, Item, Profile, Prompt, Tool};

/// A wire format: all that Chat Completions, Responses and Messages do not have in common.
pub(crate) trait Api: Sync {
    fn facts(&self) -> &'static Facts;

    /// Encodes one more item of a history.
    fn push(&self, history: &mut History, item: Item<'_>);

    /// Writes the first fields of a request, with the system prompt, up to where the history goes in an open list.
    fn open_prompt(&self, body: &mut Vec<u8>, system: &str, profile: Profile);

    /// Writes one element of `tools`, all but its closing brace.
    fn open_tool(&self, body: &mut Vec<u8>, tool: &Tool<'_>);

    /// The other fields, but for `model` and `stream`. A null one is left out.
    fn options(&self, prompt: &Prompt<'_>, warnings: &mut Vec<String>) -> Result<Map<String, Value>>;

    fn reader(&self) -> Box<dyn Reader>;
}

pub(crate) struct Facts {
    pub title: &'static str,
    /// Starts the origin of provider data, and so is stored.
    pub tag: &'static str,
    pub path: &'static str,
    /// The field that holds the history.
    pub history_field: &'static str,
    /// The path to the field that holds the reply's schema.
    pub schema_field: &'static [&'static str],
    /// The `type` of a message's part that holds text, and of one that holds an image.
    pub text_part: &'static str,
    pub image_part: &'static str,
    pub pdf_part: &'static str,
    /// Fields that `extraBody` may not set, besides those that every API has.
    pub reserved: &'static [&'static str],
    /// The `compat` switches that mean something here, besides those that every API has.
    pub switches: &'static [&'static str],
}
