//! Checking a value against a JSON Schema.
//!
//! The validator cannot be stopped once it has begun, and a pattern or a reference can make it take hours. So the
//! engine runs only the checks that are sure to be quick, and orders the others from its driver.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::{ToolSpec, json, limits};

/// Only references that lead round in a circle go deeper.
const DEPTH: usize = 4 * limits::JSON_DEPTH;
/// A quick check has a schema and a value of at most this size each, and takes at most this many steps.
const QUICK_BYTES: usize = 16 << 10;
const QUICK_STEPS: usize = 500;
/// The cost of these keywords is not bounded by the number of steps.
const SLOW_KEYWORDS: [&str; 6] =
    ["multipleOf", "pattern", "patternProperties", "unevaluatedItems", "unevaluatedProperties", "uniqueItems"];

pub struct SchemaCheck<'a> {
    schema: &'a Value,
    value: Subject<'a>,
    /// JSON Schema takes `format` as a mere remark. In a form it is a demand, such as for an email address.
    checks_formats: bool,
}

enum Subject<'a> {
    /// Only the schema itself is checked.
    Nothing,
    Value(Cow<'a, Value>),
    /// It is too long to be parsed on the sessions' thread.
    Text(&'a str),
}

/// A check in a form that another process can run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckOrder {
    schema: String,
    value: Option<String>,
    checks_formats: bool,
}

impl<'a> SchemaCheck<'a> {
    pub fn of_schema(schema: &'a Value) -> Self {
        Self { schema, value: Subject::Nothing, checks_formats: false }
    }

    /// Gives `None` if the tool has no schema.
    pub(crate) fn of_arguments(tool: &'a ToolSpec, arguments: &'a Value) -> Option<Self> {
        let value = Subject::Value(Cow::Borrowed(arguments));
        Some(Self { schema: tool.parameters.as_ref()?, value, checks_formats: false })
    }

    pub(crate) fn of_form(schema: &'a Value, content: Value) -> Self {
        Self { schema, value: Subject::Value(Cow::Owned(content)), checks_formats: true }
    }

    /// The error is a sentence that says why the text is not JSON.
    pub(crate) fn of_text(schema: &'a Value, text: &'a str) -> Result<Self, String> {
        let value = if text.len() > QUICK_BYTES {
            Subject::Text(text)
        } else {
            let value = serde_json::from_str(text).map_err(|cause| format!("The reply is not JSON: {cause}."))?;
            Subject::Value(Cow::Owned(value))
        };
        Ok(Self { schema, value, checks_formats: false })
    }

    /// Whether [`Self::run`] may be called on the sessions' thread.
    pub fn is_quick(&self) -> bool {
        let is_plain = |key: &str, value: &Value| {
            let is_regex_format = key == "format" && value == "regex";
            !SLOW_KEYWORDS.contains(&key) && !is_regex_format
        };
        let value = match &self.value {
            Subject::Nothing => &Value::Null,
            Subject::Value(value) => value,
            Subject::Text(_) => return false,
        };
        is_small(self.schema, &mut { QUICK_BYTES }, &is_plain)
            && is_small(value, &mut { QUICK_BYTES }, &|_, _| true)
            && Rehearsal { root: self.schema, steps_left: QUICK_STEPS }.apply(self.schema, value, 0).is_some()
    }

    /// The error completes the sentence "The arguments ...".
    pub fn run(&self) -> Result<(), String> {
        let value = match &self.value {
            Subject::Nothing => return self.compile().map(drop),
            Subject::Value(value) => value.clone(),
            Subject::Text(text) => {
                Cow::Owned(serde_json::from_str(text).map_err(|cause| format!("are not JSON: {cause}"))?)
            }
        };
        let mut rehearsal = Rehearsal { root: self.schema, steps_left: limits::VALIDATION_STEPS };
        if rehearsal.apply(self.schema, &value, 0).is_none() {
            return Err(format!(
                "cannot be checked: that needs over {} steps, or a reference that is not a pointer into the schema",
                limits::VALIDATION_STEPS
            ));
        }
        let validator =
            self.compile().map_err(|cause| format!("cannot be checked, as the schema is invalid: {cause}"))?;
        let misfit = |cause: jsonschema::ValidationError| {
            format!("do not fit its schema at `{}`: {:.500}", cause.instance_path(), cause.to_string())
        };
        validator.validate(&value).map_err(misfit)
    }

    pub fn to_order(&self) -> CheckOrder {
        let value = match &self.value {
            Subject::Nothing => None,
            Subject::Value(value) => Some(json::encode(value).get().into()),
            Subject::Text(text) => Some((*text).into()),
        };
        CheckOrder { schema: json::encode(self.schema).get().into(), value, checks_formats: self.checks_formats }
    }

    /// The library's builder of options is generic, so using it would compile the whole validator again in this crate.
    fn compile(&self) -> Result<jsonschema::Validator, String> {
        // Draft 7 has every keyword that a form may use, and is the last in which a format is a demand.
        let compile = if self.checks_formats { jsonschema::draft7::new } else { jsonschema::validator_for };
        compile(self.schema)
            .map_err(|cause| format!("at `{:.200}`, {:.300}", cause.instance_path().to_string(), cause.to_string()))
    }
}

impl CheckOrder {
    /// It may take any time, so it belongs in a process that can be killed.
    pub fn run(&self) -> Result<(), String> {
        let schema = serde_json::from_str(&self.schema).map_err(|cause| format!("cannot be checked: {cause}"))?;
        let value = self.value.as_deref().map_or(Subject::Nothing, Subject::Text);
        SchemaCheck { schema: &schema, value, checks_formats: self.checks_formats }.run()
    }
}

/// Whether the value fits in about `bytes_left`, and each of its fields `is_plain`. It looks no further than that size.
fn is_small(value: &Value, bytes_left: &mut usize, is_plain: &impl Fn(&str, &Value) -> bool) -> bool {
    const BYTES_OF_A_VALUE: usize = 16;
    // A number with an exponent can stand for any count of digits.
    let text_bytes = match value {
        Value::String(text) => text.len(),
        Value::Number(number) if number.as_str().len() > 32 || number.as_str().contains(['e', 'E']) => return false,
        _ => 0,
    };
    let Some(left) = bytes_left.checked_sub(BYTES_OF_A_VALUE + text_bytes) else { return false };
    *bytes_left = left;
    match value {
        Value::Array(items) => items.iter().all(|item| is_small(item, bytes_left, is_plain)),
        Value::Object(fields) => fields.iter().all(|(key, field)| {
            *bytes_left = bytes_left.saturating_sub(key.len());
            is_plain(key, field) && is_small(field, bytes_left, is_plain)
        }),
        _ => true,
    }
}

/// Pairs each subschema with each value that it could apply to. References can make their number exponential in the
/// schema's size.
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
