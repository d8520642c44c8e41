//! Checking arguments against a tool's JSON Schema, in bounded time.

use serde_json::Value;
use tenuto_protocol::{ToolSpec, limits};

/// Only references that lead round in a circle go deeper.
const DEPTH: usize = 4 * limits::JSON_DEPTH;

/// The error completes the sentence "The arguments ...".
pub(crate) fn check_fit(tool: &ToolSpec, arguments: &Value) -> Result<(), String> {
    tool.parameters.as_ref().map_or(Ok(()), |schema| check_against(schema, arguments))
}

pub(crate) fn check_against(schema: &Value, arguments: &Value) -> Result<(), String> {
    check(jsonschema::options(), schema, arguments)
}

/// JSON Schema takes `format` as a mere remark. In a form it is a demand, such as for an email address.
pub(crate) fn check_form(schema: &Value, content: &Value) -> Result<(), String> {
    check(jsonschema::options().should_validate_formats(true), schema, content)
}

fn check(options: jsonschema::ValidationOptions, schema: &Value, arguments: &Value) -> Result<(), String> {
    let too_intricate = || {
        let limit = limits::VALIDATION_STEPS;
        format!(
            "cannot be checked: that needs over {limit} steps, or a reference that is not a pointer into the schema"
        )
    };
    Rehearsal { root: schema, steps_left: limits::VALIDATION_STEPS }
        .apply(schema, arguments, 0)
        .ok_or_else(too_intricate)?;
    let validator =
        options.build(schema).map_err(|cause| format!("cannot be checked, as the schema is invalid: {cause}"))?;
    let misfit = |cause: jsonschema::ValidationError| {
        format!("do not fit its schema at `{}`: {:.500}", cause.instance_path(), cause.to_string())
    };
    validator.validate(arguments).map_err(misfit)
}

/// Pairs each subschema with each value that it could apply to. References can make their number exponential in the
/// schema's size, and the validator cannot be stopped once it has begun.
struct Rehearsal<'a> {
    root: &'a Value,
    steps_left: usize,
}

impl Rehearsal<'_> {
    fn apply(&mut self, schema: &Value, value: &Value, depth: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1).filter(|_| depth < DEPTH)?;
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.apply(schema, value, depth + 1));
        }
        let root = self.root;
        let mut apply = |schema, value| self.apply(schema, value, depth + 1);
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            let mut named = inner.as_object().into_iter().flatten();
            match keyword.as_str() {
                "$ref" => apply(root.pointer(inner.as_str()?.strip_prefix('#')?)?, value),
                "$dynamicRef" | "$recursiveRef" => None,
                // It would change what the pointers inside it mean.
                "$id" if !std::ptr::eq(schema, root) => None,
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => apply(inner, value),
                "dependencies" | "dependentSchemas" => named.try_for_each(|(_, schema)| apply(schema, value)),
                "properties" => named.try_for_each(|(name, it)| value.get(name).map_or(Some(()), |at| apply(it, at))),
                "patternProperties" => named.try_for_each(|(_, it)| children(value).try_for_each(|at| apply(it, at))),
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames" => children(value).try_for_each(|child| apply(inner, child)),
                _ => Some(()),
            }?;
        }
        Some(())
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}
