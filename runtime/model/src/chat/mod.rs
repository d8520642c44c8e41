//! OpenAI-compatible Chat Completions.

mod calls;
mod chunk;
mod reply;
mod request;

pub(crate) use request::ChatCompletions;
