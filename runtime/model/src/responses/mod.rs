//! OpenAI Responses, used without state: the server stores nothing, and each request holds the whole history.

mod reply;
mod request;

pub(crate) use request::Responses;
