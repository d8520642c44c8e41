//! OTLP's binary form, made from its JSON form, since some collectors take no other.
//!
//! The tables have the fields that Tenuto's spans use, with their numbers in `opentelemetry-proto`.

use serde_json::Value;

/// A field's name in JSON, its number, and its type. A list stands for a repeated field.
type Field = (&'static str, u64, Type);

enum Type {
    Message(&'static [Field]),
    Text,
    /// Bytes, which JSON has in hex.
    Id,
    Varint,
    Fixed64,
    Double,
}

static REQUEST: [Field; 1] = [("resourceSpans", 1, Type::Message(&RESOURCE_SPANS))];
static RESOURCE_SPANS: [Field; 2] = [
    ("resource", 1, Type::Message(&[("attributes", 1, Type::Message(&KEY_VALUE))])),
    ("scopeSpans", 2, Type::Message(&SCOPE_SPANS)),
];
static SCOPE_SPANS: [Field; 2] = [
    ("scope", 1, Type::Message(&[("name", 1, Type::Text), ("version", 2, Type::Text)])),
    ("spans", 2, Type::Message(&SPAN)),
];
static SPAN: [Field; 10] = [
    ("traceId", 1, Type::Id),
    ("spanId", 2, Type::Id),
    ("traceState", 3, Type::Text),
    ("parentSpanId", 4, Type::Id),
    ("name", 5, Type::Text),
    ("kind", 6, Type::Varint),
    ("startTimeUnixNano", 7, Type::Fixed64),
    ("endTimeUnixNano", 8, Type::Fixed64),
    ("attributes", 9, Type::Message(&KEY_VALUE)),
    ("status", 15, Type::Message(&[("code", 3, Type::Varint)])),
];
static KEY_VALUE: [Field; 2] = [("key", 1, Type::Text), ("value", 2, Type::Message(&ANY_VALUE))];
static ANY_VALUE: [Field; 4] = [
    ("stringValue", 1, Type::Text),
    ("intValue", 3, Type::Varint),
    ("doubleValue", 4, Type::Double),
    ("arrayValue", 5, Type::Message(&ARRAY_VALUE)),
];
static ARRAY_VALUE: [Field; 1] = [("values", 1, Type::Message(&ANY_VALUE))];

const WIRE_VARINT: u64 = 0;
const WIRE_EIGHT_BYTES: u64 = 1;
const WIRE_SIZED: u64 = 2;

pub(super) fn encode(request: &Value) -> Vec<u8> {
    message(&REQUEST, request)
}

fn message(fields: &[Field], object: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (name, number, kind) in fields {
        match &object[name] {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| write_field(&mut bytes, *number, kind, item)),
            value => write_field(&mut bytes, *number, kind, value),
        }
    }
    bytes
}

fn write_field(bytes: &mut Vec<u8>, number: u64, kind: &Type, value: &Value) {
    let text = value.as_str().unwrap_or_default();
    // JSON has a 64-bit integer as a string.
    let integer = || value.as_i64().or(text.parse().ok()).unwrap_or_default();
    match kind {
        Type::Message(fields) => write_sized(bytes, number, &message(fields, value)),
        Type::Text => write_sized(bytes, number, text.as_bytes()),
        Type::Id => {
            let id = u128::from_str_radix(text, 16).unwrap_or_default().to_be_bytes();
            write_sized(bytes, number, &id[id.len().saturating_sub(text.len() / 2)..]);
        }
        Type::Varint => {
            write_varint(bytes, number << 3 | WIRE_VARINT);
            write_varint(bytes, integer().cast_unsigned());
        }
        Type::Fixed64 => write_eight(bytes, number, integer().to_le_bytes()),
        Type::Double => write_eight(bytes, number, value.as_f64().unwrap_or_default().to_le_bytes()),
    }
}

fn write_sized(bytes: &mut Vec<u8>, number: u64, content: &[u8]) {
    write_varint(bytes, number << 3 | WIRE_SIZED);
    write_varint(bytes, content.len() as u64);
    bytes.extend_from_slice(content);
}

fn write_eight(bytes: &mut Vec<u8>, number: u64, content: [u8; 8]) {
    write_varint(bytes, number << 3 | WIRE_EIGHT_BYTES);
    bytes.extend_from_slice(&content);
}

fn write_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}
