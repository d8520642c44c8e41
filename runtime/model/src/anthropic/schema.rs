//! Anthropic holds a reply to a subset of JSON Schema, and refuses a request whose schema goes beyond it.

use serde_json::{Map, Value};

const KEPT: [&str; 6] = ["type", "title", "description", "required", "enum", "const"];
/// Bounds the work, since references can multiply a small schema or lead in a circle.
const MOST_NODES: usize = 2_000;
const DEEPEST: usize = 32;

/// `schema` without the constraints that the API lacks, and with its references written out.
///
/// Nothing, if that would forbid a reply that `schema` allows: it is recursive, or has an open map or an untyped value.
pub(super) fn restricted(schema: &Value) -> Option<Value> {
    Restriction { root: schema, nodes: 0 }.of(schema, 0)
}

struct Restriction<'a> {
    root: &'a Value,
    nodes: usize,
}

impl Restriction<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        self.nodes += 1;
        if self.nodes > MOST_NODES || depth > DEEPEST {
            return None;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.of(self.root.pointer(reference.strip_prefix('#')?)?, depth + 1);
        }
        let mut kept = Map::new();
        for (keyword, value) in schema.as_object()? {
            let mut inner = |schema| self.of(schema, depth + 1);
            let (keyword, value) = match keyword.as_str() {
                "properties" => {
                    let properties = value.as_object()?.iter().map(|(name, it)| Some((name.clone(), inner(it)?)));
                    ("properties", properties.collect::<Option<Value>>()?)
                }
                "items" => ("items", inner(value)?),
                "anyOf" | "oneOf" => ("anyOf", value.as_array()?.iter().map(inner).collect::<Option<Value>>()?),
                "additionalProperties" if value == false => continue,
                "additionalProperties" | "patternProperties" | "prefixItems" | "allOf" => return None,
                keyword if KEPT.contains(&keyword) => (keyword, value.clone()),
                _ => continue,
            };
            kept.insert(keyword.into(), value);
        }
        let kinds = &schema["type"];
        if kinds == "object" || kinds.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "object")) {
            kept.get("properties")?;
            kept.insert("additionalProperties".into(), false.into());
        }
        ["type", "anyOf", "enum", "const"].iter().any(|keyword| kept.contains_key(*keyword)).then(|| kept.into())
    }
}
