//! Tool definitions. Providers refuse a whole request over one schema that is not plainly an object.

use std::borrow::Cow;

use serde_json::{Map, Value, json};
use tenuto_protocol::ToolSpec;

use super::json::{write, write_field};
use super::mend::mended;
use super::names;

pub(crate) struct Tool<'a> {
    name: Cow<'a, str>,
    description: Option<&'a str>,
    parameters: Cow<'a, Value>,
}

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

impl<'a> Tool<'a> {
    /// Nothing, if the tool cannot be offered.
    pub fn new(spec: &'a ToolSpec, warnings: &mut Vec<String>) -> Option<Self> {
        let name = &spec.name;
        let parameters = match spec.parameters.as_ref().map(mended) {
            None | Some(Cow::Borrowed(Value::Null | Value::Bool(true))) => {
                Cow::Owned(json!({ "type": "object", "properties": {} }))
            }
            Some(schema) if is_plain_object(&schema) => schema,
            Some(schema) => {
                let Some(flat) = flatten(&schema) else {
                    warnings.push(format!(
                        "The tool `{name}` is not offered to the model, because its parameters are not an object. \
                         Wrap them in a schema of type \"object\"."
                    ));
                    return None;
                };
                if is_combined(&schema) {
                    warnings.push(format!(
                        "The model sees the parameters of the tool `{name}` merged into one object, because \
                         providers refuse allOf, anyOf and oneOf at the top of a schema."
                    ));
                }
                Cow::Owned(flat.into())
            }
        };
        Some(Self { name: names::tool_name(name), description: spec.description.as_deref(), parameters })
    }

    /// Writes the tool as an object, all but its closing brace.
    pub fn open(&self, json: &mut Vec<u8>, schema_field: &str) {
        json.extend_from_slice(br#"{"name":"#);
        write(json, &self.name);
        if let Some(description) = self.description {
            write_field(json, "description", description);
        }
        write_field(json, schema_field, &self.parameters);
    }
}

fn is_plain_object(schema: &Value) -> bool {
    schema["type"] == "object" && schema["properties"].is_object() && !is_combined(schema)
}

fn is_combined(schema: &Value) -> bool {
    COMBINATORS.iter().any(|keyword| schema.get(keyword).is_some())
}

fn may_be_object(schema: &Value) -> bool {
    match &schema["type"] {
        Value::Null => schema.is_object() && schema.get("enum").is_none(),
        Value::Array(types) => types.iter().any(|kind| kind == "object"),
        kind => kind == "object",
    }
}

/// One object schema with the properties of every alternative, or nothing if `schema` admits no object.
fn flatten(schema: &Value) -> Option<Map<String, Value>> {
    let resolve = |part| referent(schema, part).unwrap_or(part);
    let alternatives = COMBINATORS.iter().filter_map(|keyword| schema[keyword].as_array()).flatten().map(resolve);
    let mut parts: Vec<&Value> = alternatives.filter(|part| may_be_object(part)).collect();
    if !may_be_object(resolve(schema)) || (is_combined(schema) && parts.is_empty()) {
        return None;
    }
    parts.extend([resolve(schema), schema]);
    // Many references may lead to one large definition, which must not be copied once for each.
    let mut seen = std::collections::HashSet::new();
    parts.retain(|part| seen.insert(std::ptr::from_ref(*part)));

    let mut choices = Map::new();
    for (name, property) in parts.iter().filter_map(|part| part["properties"].as_object()).flatten() {
        choices.entry(name).or_insert(json!([])).as_array_mut()?.push(property.clone());
    }
    let merge = |choices: Value| match choices.as_array().map(Vec::as_slice) {
        Some([first, rest @ ..]) if rest.iter().all(|other| other == first) => first.clone(),
        _ => json!({ "anyOf": choices }),
    };
    let mut flat = schema.as_object()?.clone();
    flat.retain(|keyword, _| keyword != "$ref" && !COMBINATORS.contains(&keyword.as_str()));
    flat.insert("type".into(), "object".into());
    flat.insert("properties".into(), choices.into_iter().map(|(name, choices)| (name, merge(choices))).collect());
    if let Some(required) = resolve(schema).get("required") {
        flat.insert("required".into(), required.clone());
    }
    Some(flat)
}

fn referent<'a>(root: &'a Value, part: &Value) -> Option<&'a Value> {
    root.pointer(part["$ref"].as_str()?.strip_prefix('#')?)
}
