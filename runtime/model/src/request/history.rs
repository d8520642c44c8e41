use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use bytes::{Buf, Bytes};
use serde::de::DeserializeOwned;
use tenuto_engine::{AssistantEntry, Entry};
use tenuto_protocol::{Image, ToolCallId};

use super::names::{self, CallIds};
use super::{CACHE_MARKER, Cutoffs, Profile};
use crate::api::Api;

/// A history in one API's format. It is kept from call to call, so that a turn encodes only what is new.
#[derive(Default)]
pub(crate) struct History {
    /// The elements of a list, each preceded by a comma. Those that can no longer change are in `settled`, which
    /// requests share instead of copying it, and the rest are in `json`.
    settled: Vec<Bytes>,
    pub json: Vec<u8>,
    pub style: Style,
    pub last_role: Option<Role>,
    /// Where the last message starts in `json`. An API may rewrite that one.
    pub last_start: usize,
    /// Where in `json` the previous request's cache marker belongs, and where this one's does.
    pub markers: [Option<usize>; 2],
    /// How much of the list is images and ciphertext, whose length says nothing of their tokens.
    pub opaque_bytes: usize,
    pub images: usize,
    entries: usize,
    /// Tells a history that grew from one that was rewritten, or was rolled back and grew again.
    fingerprint: u64,
    used_ids: HashSet<u64>,
    /// The ids of the last reply's calls, each with the one that is sent for it.
    open_calls: Vec<(ToolCallId, String)>,
}

/// Whatever the encoding depends on, besides the entries.
#[derive(Default, PartialEq)]
pub(crate) struct Style {
    pub origin: String,
    pub profile: Profile,
    pub cutoffs: Cutoffs,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    User,
    Assistant,
    Tool,
}

pub(crate) enum Item<'a> {
    User {
        text: &'a str,
        images: &'a [&'a Image],
    },
    /// It has text or calls. `ids` are those to send for the calls.
    Assistant {
        entry: &'a AssistantEntry,
        ids: &'a [String],
    },
    Result {
        id: &'a str,
        text: &'a str,
        is_error: bool,
    },
}

pub(crate) const IMAGE_STAND_IN: &str = "[An image was left out here, because this model cannot be shown it.]";
pub(crate) const PDF_STAND_IN: &str = "[A PDF was left out here, because this model cannot be shown it.]";
/// OpenAI wants a name with a file's data. The message's text has the real one.
pub(crate) const PDF_NAME: &str = "attachment.pdf";
/// Chat Completions forbids an image in a tool's result, so it comes in a message after all of them.
const IMAGES_OF_RESULTS: &str = "The tool results above came with these images.";
const SETTLED_AT_ONCE: usize = 16 * 1024;

impl History {
    pub(super) fn update(&mut self, api: &dyn Api, entries: &[Entry], style: Style) {
        let grew = entries.get(..self.entries).is_some_and(|known| fingerprint(known) == self.fingerprint);
        let extends_a_message = matches!(entries.get(self.entries), Some(Entry::Image(_)));
        if !grew || extends_a_message || style != self.style {
            *self = Self { style, ..Self::default() };
        }
        for group in entries[self.entries..].chunk_by(|_, next| matches!(next, Entry::Image(_))) {
            self.push(api, group);
            self.entries += group.len();
            self.settle();
        }
        self.fingerprint = fingerprint(entries);
    }

    /// `head`, which leaves a list open, and then these elements with their cache markers.
    pub(super) fn after(&self, head: Vec<u8>) -> Vec<Bytes> {
        let (mut latest, mut copied) = (Vec::with_capacity(self.json.len() + 2 * CACHE_MARKER.len()), 0);
        for at in self.markers.into_iter().flatten().filter(|_| self.style.profile.cache_markers) {
            latest.extend_from_slice(&self.json[std::mem::replace(&mut copied, at)..at]);
            latest.extend_from_slice(CACHE_MARKER);
        }
        latest.extend_from_slice(&self.json[copied..]);
        let mut pieces = [&[head.into()], &self.settled[..], &[latest.into()]].concat();
        if pieces[0].ends_with(b"[") && pieces[1].starts_with(b",") {
            pieces[1].advance(1);
        }
        pieces
    }

    /// What the provider left with the entry that is being pushed.
    pub fn own_data<T: DeserializeOwned + Default>(&self, entry: &AssistantEntry) -> T {
        self.style.own_data(entry, self.entries)
    }

    fn settle(&mut self) {
        let end = self.markers.into_iter().flatten().fold(self.last_start, usize::min);
        if end >= SETTLED_AT_ONCE {
            self.settled.push(Bytes::copy_from_slice(&self.json[..end]));
            self.json = self.json[end..].to_vec();
            self.markers.iter_mut().flatten().chain([&mut self.last_start]).for_each(|at| *at -= end);
        }
    }

    /// `group` is an entry, and the images that follow it.
    fn push(&mut self, api: &dyn Api, group: &[Entry]) {
        let images: Vec<&Image> = group
            .iter()
            .filter_map(|entry| if let Entry::Image(image) = entry { Some(&**image) } else { None })
            .collect();
        match &group[0] {
            Entry::User { text } => return self.push_user(api, text, &images),
            // Providers that let a model say nothing still refuse to be told that it did.
            Entry::Assistant(entry) if entry.calls.is_empty() && entry.text.trim().is_empty() => {}
            Entry::Assistant(entry) => {
                let ids: Vec<String> = entry.calls.iter().map(|call| self.new_id(call.id.as_str())).collect();
                api.push(self, Item::Assistant { entry, ids: &ids });
                self.open_calls = entry.calls.iter().map(|call| call.id.clone()).zip(ids).collect();
                self.last_role = Some(Role::Assistant);
            }
            Entry::ToolResult { id, text, is_error } => {
                let sent = self.open_calls.iter().find(|(own, _)| own == id).map_or(id.as_str(), |(_, sent)| sent);
                let sent = sent.to_owned();
                api.push(self, Item::Result { id: &sent, text, is_error: *is_error });
                self.last_role = Some(Role::Tool);
            }
            Entry::Image(_) => {}
        }
        if !images.is_empty() {
            self.push_user(api, IMAGES_OF_RESULTS, &images);
        }
    }

    fn push_user(&mut self, api: &dyn Api, text: &str, images: &[&Image]) {
        if images.is_empty() || self.entries >= self.style.cutoffs.images {
            self.images += images.len();
            self.opaque_bytes += images.iter().map(|image| image.data.len()).sum::<usize>();
            api.push(self, Item::User { text, images });
        } else {
            let stand_ins = images.iter().map(|image| if image.is_pdf() { PDF_STAND_IN } else { IMAGE_STAND_IN });
            let text = [text].into_iter().chain(stand_ins).collect::<Vec<_>>().join("\n\n");
            api.push(self, Item::User { text: &text, images: &[] });
        }
        self.last_role = Some(Role::User);
    }

    fn new_id(&mut self, id: &str) -> String {
        match self.style.profile.call_ids {
            CallIds::Any => id.into(),
            CallIds::Short => names::short_call_id(id).into(),
            CallIds::Plain if names::is_plain_id(id) && self.used_ids.insert(names::digest(id)) => id.into(),
            CallIds::Plain => format!("call_{:016x}_{}", names::digest(id), self.entries),
        }
    }
}

impl Style {
    /// What a provider left with `entry`, which is the history's entry number `at`, if it may go back.
    pub fn own_data<T: DeserializeOwned + Default>(&self, entry: &AssistantEntry, at: usize) -> T {
        let own =
            entry.provider_data.as_ref().filter(|data| data.origin == self.origin && at >= self.cutoffs.reasoning);
        own.and_then(|data| T::deserialize(&data.data).ok()).unwrap_or_default()
    }
}

/// Where the entries start that the model has not yet replied to.
pub(crate) fn latest_turn(entries: &[Entry]) -> usize {
    entries.iter().rposition(|entry| matches!(entry, Entry::Assistant(_))).map_or(0, |at| at + 1)
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

/// Covers what can change: the first entry, which a compaction replaces, and the last turn, which a hook may rewrite.
fn fingerprint(entries: &[Entry]) -> u64 {
    let last_turn = entries.iter().rposition(|entry| matches!(entry, Entry::Assistant(_))).unwrap_or(0);
    let mut hasher = DefaultHasher::new();
    for entry in entries.first().into_iter().chain(&entries[last_turn..]) {
        match entry {
            Entry::User { text } => text.hash(&mut hasher),
            Entry::Assistant(entry) => {
                entry.text.hash(&mut hasher);
                entry.calls.iter().for_each(|call| (&call.id, &call.name, &call.arguments).hash(&mut hasher));
            }
            Entry::ToolResult { id, text, is_error } => (id, text, is_error).hash(&mut hasher),
            Entry::Image(image) => image.data.hash(&mut hasher),
        }
    }
    hasher.finish()
}
