//! A prompt's content blocks as a message with attachments.

use agent_client_protocol_schema::v1 as acp;
use tenuto_protocol::{Attachment, Error, ErrorCode, Message, Result, SendParams, SessionId, TextRange};
use url::Url;

/// Editors cut a sentence into blocks around each file that it mentions, so the pieces are put together again.
pub fn read(session: &SessionId, blocks: Vec<acp::ContentBlock>) -> Result<SendParams> {
    let mut prompt = String::new();
    let mut attachments = Vec::new();
    let mut follows_text = false;
    for block in blocks {
        let is_text = matches!(block, acp::ContentBlock::Text(_));
        match block {
            acp::ContentBlock::Text(block) => {
                if follows_text {
                    prompt.push('\n');
                }
                prompt += &block.text;
            }
            acp::ContentBlock::Image(image) => {
                let display_name = Some(image.uri.as_deref().map_or("the user's image".into(), name_of));
                attachments.push(Attachment::Blob { data: image.data, mime_type: image.mime_type, display_name });
            }
            // The model reads a linked file with its tools, and so under the session's rules.
            acp::ContentBlock::ResourceLink(link) => mention(&mut prompt, &name_of(&link.uri)),
            acp::ContentBlock::Resource(embedded) => {
                let (name, attachment) = read_resource(embedded.resource)?;
                mention(&mut prompt, &name);
                attachments.push(attachment);
            }
            _ => return Err(unreadable()),
        }
        follows_text = is_text;
    }
    if prompt.trim().is_empty() && attachments.is_empty() {
        return Err(Error::invalid_params("The prompt is empty. Give it some text."));
    }
    let message = Message { prompt, ..Message::default() };
    Ok(SendParams { attachments: Some(attachments), ..SendParams::new(session.clone(), message) })
}

/// The editor's text is taken as it is, since the file may have changes that are not saved.
fn read_resource(resource: acp::EmbeddedResourceResource) -> Result<(String, Attachment)> {
    match resource {
        acp::EmbeddedResourceResource::TextResourceContents(file) => {
            let name = name_of(&file.uri);
            let (file_path, display_name) = (name.clone(), name.clone());
            Ok((
                name,
                Attachment::Selection { file_path, display_name, text: file.text, selection: TextRange::default() },
            ))
        }
        acp::EmbeddedResourceResource::BlobResourceContents(file) => {
            let name = name_of(&file.uri);
            let mime_type = file.mime_type.unwrap_or_default();
            Ok((name.clone(), Attachment::Blob { data: file.blob, mime_type, display_name: Some(name) }))
        }
        _ => Err(unreadable()),
    }
}

fn mention(prompt: &mut String, name: &str) {
    if !prompt.is_empty() && !prompt.ends_with(char::is_whitespace) {
        prompt.push(' ');
    }
    *prompt += &format!("`{name}`");
}

/// A local file goes by its path, which is what the tools take. A fragment names its lines.
fn name_of(uri: &str) -> String {
    let Some(url) = Url::parse(uri).ok().filter(|url| url.scheme() == "file") else { return uri.into() };
    match (url.to_file_path(), url.fragment()) {
        (Ok(path), None) => path.display().to_string(),
        (Ok(path), Some(lines)) => format!("{}#{lines}", path.display()),
        (Err(()), _) => uri.into(),
    }
}

fn unreadable() -> Error {
    let message = "The prompt has a block that Tenuto cannot read, such as audio. Send text, images and resources.";
    Error::new(ErrorCode::Unsupported, message)
}
