//! Slips inside a tool's schema, for which a provider would refuse the whole request.

use std::borrow::Cow;

use serde_json::{Value, json};

/// Keywords that hold schemas by name.
const NAMED: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
/// Keywords that hold a schema, or a list of them. Any other keyword holds data, which is left alone.
const NESTED: [&str; 12] = [
    "items",
    "prefixItems",
    "additionalItems",
    "contains",
    "additionalProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];

/// `schema` with the same meaning, and these mended at any depth:
///
/// - An array without `items`, which OpenAI refuses.
/// - Draft 3's `required: true` on a property, which Anthropic refuses.
pub(super) fn mended(schema: &Value) -> Cow<'_, Value> {
    let mut result = Cow::Borrowed(schema);
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match value {
            Value::Object(schemas) if NAMED.contains(&keyword.as_str()) => {
                for (name, inner) in schemas {
                    if let Cow::Owned(inner) = mended(inner) {
                        result.to_mut()[keyword][name] = inner;
                    }
                }
            }
            _ if !NESTED.contains(&keyword.as_str()) => {}
            Value::Array(schemas) => {
                for (at, inner) in schemas.iter().enumerate() {
                    if let Cow::Owned(inner) = mended(inner) {
                        result.to_mut()[keyword][at] = inner;
                    }
                }
            }
            inner => {
                if let Cow::Owned(inner) = mended(inner) {
                    result.to_mut()[keyword] = inner;
                }
            }
        }
    }
    let kinds = &schema["type"];
    let is_array = kinds == "array" || kinds.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "array"));
    if is_array && schema["items"].is_null() {
        result.to_mut()["items"] = json!({});
    }
    if schema.get("required").is_some_and(|required| !required.is_array())
        && let Some(fields) = result.to_mut().as_object_mut()
    {
        fields.shift_remove("required");
    }
    for (name, _) in schema["properties"].as_object().into_iter().flatten().filter(|(_, it)| it["required"] == true) {
        match &mut result.to_mut()["required"] {
            Value::Array(names) if names.iter().any(|listed| listed == name) => {}
            Value::Array(names) => names.push(json!(name)),
            absent => *absent = json!([name]),
        }
    }
    result
}
