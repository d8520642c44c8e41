//! HTML as Markdown. A crafted page can keep a parser busy for hours, so this runs in a process that can be killed.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::time::Duration;

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const CONVERT_PAGE: &str = "--internal-convert-page";
const PATIENCE: Duration = Duration::from_secs(20);
const DEPTH: usize = 256;
/// Markdown can be many times as long as its HTML, as when each line of a deep list is indented.
const MARKDOWN_BYTES: usize = 16 << 20;
/// These hold no text that a reader of the page sees.
const UNSEEN: [&str; 7] = ["iframe", "link", "meta", "script", "style", "svg", "template"];

/// Dropping the future kills the process.
pub(super) async fn of_html(html: &str) -> io::Result<String> {
    let convert = async {
        let mut command = Command::from(crate::process::this_executable(CONVERT_PAGE)?);
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            input.write_all(html.as_bytes()).await?;
        }
        child.wait_with_output().await
    };
    let output = tokio::time::timeout(PATIENCE, convert).await??;
    if !output.status.success() {
        return Err(io::Error::other("it is nested too deep"));
    }
    String::from_utf8(output.stdout).map_err(io::Error::other)
}

/// Must come early in the `main` of an executable that runs `web_fetch`. In a process that was started to convert a
/// page, it does not return.
pub fn convert_page_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|role| role != CONVERT_PAGE) {
        return;
    }
    // A runtime that is killed cannot end this process.
    std::thread::spawn(|| {
        std::thread::sleep(2 * PATIENCE);
        std::process::exit(1);
    });
    std::process::exit(i32::from(convert_stdin().is_err()));
}

fn convert_stdin() -> io::Result<()> {
    let mut html = String::new();
    io::stdin().read_to_string(&mut html)?;
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(DEPTH),
        ..Options::default()
    };
    let converter =
        HtmlToMarkdown::builder().options(options).scripting_enabled(false).skip_tags(UNSEEN.into()).build();
    let markdown = without_inline_data(&converter.convert(&html)?);
    io::stdout().write_all(&markdown.as_bytes()[..markdown.floor_char_boundary(MARKDOWN_BYTES)])?;
    io::stdout().flush()
}

/// An image that is written into its own address would fill pages with base64.
fn without_inline_data(markdown: &str) -> String {
    let mut pieces = markdown.split("](data:");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept += "](";
        kept += piece.find(')').map_or(piece, |end| &piece[end..]);
    }
    kept
}
