//! A server's resources, which a model lists and reads through two tools. So they pass the same rules as its others.

use serde_json::{Map, Value, json};

/// The names are those of tools of the server, unless it has its own by these names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResourceTool {
    List,
    Read,
}

impl ResourceTool {
    pub(super) const ALL: [Self; 2] = [Self::List, Self::Read];

    /// As a server would list it.
    pub(super) fn entry(self) -> Value {
        let (name, description, properties, required) = match self {
            Self::List => (
                "list_resources",
                "Lists the documents and data that this server offers to read, and the templates for further URIs.",
                json!({"cursor": {"type": "string", "description": "The `nextCursor` of the page before."}}),
                json!([]),
            ),
            Self::Read => (
                "read_resource",
                "Reads one of this server's resources, such as one that a list or a result's link names.",
                json!({"uri": {"type": "string"}}),
                json!(["uri"]),
            ),
        };
        json!({
            "name": name,
            "description": description,
            "inputSchema": {"type": "object", "properties": properties, "required": required},
            "annotations": {"readOnlyHint": true},
        })
    }
}

/// A page of resources and one of templates, as a tool's result.
pub(super) fn listing(page: &Value, templates: &Value) -> Value {
    let brief = |entry: &Value| {
        let keys = ["uri", "uriTemplate", "name", "description", "mimeType"].into_iter();
        Value::from(keys.filter_map(|key| Some((key.to_owned(), entry.get(key)?.clone()))).collect::<Map<_, _>>())
    };
    let entries = [&page["resources"], &templates["resourceTemplates"]].into_iter().filter_map(Value::as_array);
    let mut lines: Vec<String> = entries.flatten().map(|entry| brief(entry).to_string()).collect();
    if lines.is_empty() {
        lines.push("The server lists no resources.".into());
    }
    lines.extend(page["nextCursor"].as_str().map(|cursor| json!({"nextCursor": cursor}).to_string()));
    json!({"content": [{"type": "text", "text": lines.join("\n")}]})
}

/// The result of `resources/read`, as a tool's result.
pub(super) fn contents(mut read: Value) -> Value {
    let Some(Value::Array(contents)) = read.get_mut("contents").map(Value::take) else {
        return json!({"content": [{"type": "text", "text": "The server gave no content."}], "isError": true});
    };
    let blocks: Vec<Value> = contents.into_iter().map(|it| json!({"type": "resource", "resource": it})).collect();
    json!({"content": blocks})
}
