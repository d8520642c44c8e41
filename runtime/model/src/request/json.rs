//! Writing JSON piece by piece, so that what is encoded once can be kept as bytes.

use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) fn write(json: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(json, value).expect("a vector takes any bytes, and every key is a string");
}

/// Writes a field that is not its object's first.
pub(crate) fn write_field(json: &mut Vec<u8>, name: &str, value: &(impl Serialize + ?Sized)) {
    json.push(b',');
    write(json, name);
    json.push(b':');
    write(json, value);
}

/// The fields that are not null.
pub(crate) fn stated<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value)).collect()
}

/// Lays `ours` over `theirs`. Lists, and objects of one type, keep what both hold.
pub(super) fn overlay(theirs: &mut Map<String, Value>, ours: Map<String, Value>) {
    for (name, value) in ours {
        match (theirs.get_mut(&name), value) {
            (Some(Value::Object(known)), Value::Object(more))
                if known.get("type").is_none_or(|kind| Some(kind) == more.get("type")) =>
            {
                known.extend(more);
            }
            (Some(Value::Array(known)), Value::Array(more)) => {
                known.retain(|item| !more.contains(item));
                known.extend(more);
            }
            (_, value) => drop(theirs.insert(name, value)),
        }
    }
}
