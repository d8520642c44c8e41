//! What a message is made of: the prompt from arguments and stdin, and the files that flags name.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tenuto_protocol::{Attachment, Error, OutputSchema, ResponseFormat, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::time::timeout;

use crate::flags::RunFlags;
use crate::terminal::tty::Tty;
use crate::terminal::{Style, notes};

const MIB: usize = 1024 * 1024;
const MOST_BYTES: usize = 4 * MIB;
/// How long stdin may stay silent when nobody is watching, and it may be a pipe that was merely inherited.
const FIRST_BYTE: Duration = Duration::from_secs(10);

/// Gives `None` if there is no prompt, and a session to resume without one.
pub async fn read(flags: &RunFlags) -> Result<Option<String>> {
    let (typed, is_asked_for) = match flags.prompt.join(" ").as_str() {
        "-" => (String::new(), true),
        typed => (typed.trim().to_owned(), flags.stdin),
    };
    let resumes = flags.agent.resume.is_some() || flags.agent.continues;
    let piped = if flags.no_stdin || (std::io::stdin().is_terminal() && !is_asked_for) {
        String::new()
    } else {
        let is_only_source = typed.is_empty() && !resumes;
        decode(&read_stdin(is_asked_for || is_only_source || Tty::open().is_some()).await?)?
    };
    match (typed.is_empty(), piped.is_empty()) {
        // An empty argument is a variable that was not set, and no request to carry a run on.
        (true, true) if resumes && flags.prompt.is_empty() && !is_asked_for && flags.agent.attach.is_empty() => {
            Ok(None)
        }
        (true, true) => Err(Error::invalid_params("There is no prompt. Give one as an argument, or pipe one in.")),
        (false, false) => Ok(Some(format!("{typed}\n\n{piped}"))),
        _ => Ok(Some(typed + &piped)),
    }
}

/// Its path is absolute, since a resumed session may work in another directory.
pub fn attachment(given: &Path) -> Result<Attachment> {
    let refuse = |cause| Error::invalid_params(format!("Cannot attach {}: {cause}. Check the path.", given.display()));
    let is_directory = given.metadata().map_err(refuse)?.is_dir();
    let (path, display_name) = (std::path::absolute(given).map_err(refuse)?, given.display().to_string());
    let path = path.display().to_string();
    Ok(match is_directory {
        true => Attachment::Directory { path, display_name },
        false => Attachment::File { path, display_name, line_range: None },
    })
}

pub fn response_format(file: &Path) -> Result<Box<ResponseFormat>> {
    let refuse = |cause: String| {
        Error::invalid_params(format!(
            "Cannot use --schema {}: {cause}. Name a file with a JSON Schema.",
            file.display()
        ))
    };
    let text = std::fs::read_to_string(file).map_err(|cause| refuse(cause.to_string()))?;
    let schema = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let schema = schema.map(Value::Object).map_err(|cause| refuse(format!("it is not a JSON object ({cause})")))?;
    let json_schema = OutputSchema { name: None, strict: None, schema };
    Ok(Box::new(ResponseFormat { kind: "json_schema".into(), json_schema }))
}

async fn read_stdin(is_patient: bool) -> Result<Vec<u8>> {
    let unreadable =
        |cause| Error::invalid_params(format!("Cannot read stdin: {cause}. Pipe text in, or use --no-stdin."));
    let (mut stdin, mut bytes) = (BufReader::new(tokio::io::stdin().take(MOST_BYTES as u64 + 1)), Vec::new());
    let read = async {
        if !is_patient {
            // Going on without it could answer half of a question, and call that a success.
            timeout(FIRST_BYTE, stdin.fill_buf()).await.map_err(|_| silent())?.map_err(unreadable)?;
        }
        stdin.read_to_end(&mut bytes).await.map_err(unreadable)
    };
    if std::io::stdin().is_terminal() {
        notes::say(Style::Dim, "Type the prompt, and end it with Ctrl-D.");
        read.await?;
    } else {
        notes::waiting_for("the end of stdin, which --no-stdin skips", read).await?;
    }
    if bytes.len() > MOST_BYTES {
        return Err(Error::invalid_params(format!("Stdin has more than {} MiB. Send less.", MOST_BYTES / MIB)));
    }
    Ok(bytes)
}

fn silent() -> Error {
    Error::invalid_params(format!(
        "Stdin is open, and has sent nothing for {} s. Use --no-stdin to ignore it, or --stdin to wait for it.",
        FIRST_BYTE.as_secs()
    ))
}

fn decode(bytes: &[u8]) -> Result<String> {
    let refuse = |cause: &str, encoding: &str| {
        let cure = format!("Convert it to UTF-8, as with `iconv -f {encoding} -t UTF-8`.");
        Err(Error::invalid_params(format!("Stdin is not UTF-8 text: {cause}. {cure}")))
    };
    let text = match (bytes, str::from_utf8(bytes)) {
        ([0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..], _) => return refuse("it is UTF-32", "UTF-32"),
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => return refuse("it is UTF-16", "UTF-16"),
        _ if bytes.contains(&0) => {
            let message = "Stdin has NUL bytes, so it may be binary or UTF-16. Convert it to UTF-8, or remove them.";
            return Err(Error::invalid_params(message));
        }
        (_, Err(fault)) => {
            let at = fault.valid_up_to();
            let line = bytes[..at].split(|byte| *byte == b'\n').count();
            return refuse(&format!("line {line} has the byte 0x{:02X}", bytes[at]), "WINDOWS-1252");
        }
        (_, Ok(text)) => text,
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // The first line keeps its indentation, which code needs.
    Ok(text.trim_start_matches('\n').trim_end().into())
}
