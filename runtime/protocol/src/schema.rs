use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::*;

/// The whole protocol as one JSON Schema document: `methods`, `callbacks`, `notifications` and `events` refer into `$defs`.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    generator.subschema_for::<Decision>();
    let methods: Map<_, _> = methods::schemas(&mut generator)
        .into_iter()
        .map(|it| (it.name.into(), json!({ "description": it.description, "params": it.params, "result": it.result })))
        .collect();
    let events: Map<_, _> =
        Payload::schemas(&mut generator).into_iter().map(|(kind, data)| (kind.into(), data.into())).collect();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Tenuto protocol",
        "protocolVersion": PROTOCOL_VERSION,
        "extensionVersion": EXTENSION_VERSION,
        "methods": methods,
        "callbacks": {
            methods::INVOKE_HOOK: {
                "params": generator.subschema_for::<HookParams>(),
                "result": generator.subschema_for::<HookReply>(),
            },
            methods::GET_PROVIDER_TOKEN: {
                "params": generator.subschema_for::<crate::ProviderTokenParams>(),
                "result": generator.subschema_for::<crate::ProviderToken>(),
            },
            methods::REQUEST_USER_INPUT: {
                "params": generator.subschema_for::<QuestionParams>(),
                "result": generator.subschema_for::<UserAnswer>(),
            },
            methods::REVIEW_PLAN: {
                "params": generator.subschema_for::<PlanReviewParams>(),
                "result": generator.subschema_for::<PlanAnswer>(),
            },
            methods::TRANSFORM_SECTIONS: {
                "params": generator.subschema_for::<TransformParams>(),
                "result": generator.subschema_for::<Transformed>(),
            },
        },
        "notifications": {
            methods::SESSION_EVENT: generator.subschema_for::<SessionEvent>(),
            methods::SESSION_LIFECYCLE: generator.subschema_for::<Lifecycle>(),
            methods::OBSERVED: generator.subschema_for::<ObservedEvent>(),
        },
        "events": events,
        "$defs": generator.definitions(),
    })
}
