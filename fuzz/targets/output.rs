//! What models, commands and servers print: Markdown, a terminal's controls, JSON within prose, a web page, and the wait
//! that an error asks for. Each input is tried as all of them.

#![no_main]
// The included sources hold more than their parsers.
#![allow(dead_code)]

#[path = "../../runtime/model/src/asked_wait.rs"]
mod asked_wait;
#[path = "../../runtime/http/src/console/markdown.rs"]
mod console_markdown;
#[path = "../../runtime/tools/src/builtin/screen.rs"]
mod screen;
#[path = "../../runtime/cli/src/terminal/markdown.rs"]
mod terminal_markdown;
#[path = "../../runtime/engine/src/validation.rs"]
mod validation;
#[path = "../../runtime/engine/src/wrapped_json.rs"]
mod wrapped_json;

use console_markdown::Piece;
use http::{HeaderMap, HeaderValue};
use screen::Screen;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tenuto_fuzz::text_pieces;
use tenuto_protocol::escape;
use terminal_markdown::Markdown;

/// The styles that Markdown uses. The real type would bring in the terminal itself.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Plain,
    Bold,
    Dim,
    Italic,
    Cyan,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check_page(input);
    let Ok(text) = str::from_utf8(input) else { return };
    check_terminal_markdown(text);
    check_console_markdown(text);
    check_screen(text);
    check_wrapped_json(text);
    check_wait(text);
});

/// Nothing that is shown can act on the terminal, the cuts change nothing, and no word is lost.
fn check_terminal_markdown(text: &str) {
    let render = |deltas: Vec<&str>| {
        let mut markdown = Markdown::default();
        let mut pieces: Vec<_> = deltas.into_iter().flat_map(|delta| markdown.push(delta)).collect();
        pieces.extend(markdown.finish());
        pieces.iter().flat_map(|(style, text)| text.chars().map(|sign| (*style, sign))).collect::<Vec<_>>()
    };
    let styled = render(vec![text]);
    assert_eq!(styled, render(text_pieces(text)), "the cuts changed the rendering");
    let shown: String = styled.iter().map(|(_, sign)| sign).collect();
    assert!(!shown.contains(|sign: char| sign.is_control() && !matches!(sign, '\n' | '\t')), "{shown:?}");
    // An entity is replaced, a link is rearranged, and a control character is spelled out.
    if !text.contains(['&', '[', '<']) && escape::prose(text) == text {
        let letters = |text: &str| text.chars().filter(|it| it.is_alphanumeric() || *it == '\n').collect::<String>();
        assert_eq!(letters(&shown), letters(text));
    }
}

/// The page keeps a stack of elements, so each one is closed, and none twice.
fn check_console_markdown(text: &str) {
    let mut depth = 0_usize;
    for piece in console_markdown::read(text) {
        match piece {
            Piece::Open { .. } => depth += 1,
            Piece::Close => depth = depth.checked_sub(1).expect("nothing was open"),
            Piece::Text(_) => assert!(depth > 0),
        }
    }
    assert_eq!(depth, 0);
}

/// No control of the cursor is left, the cuts change nothing, and output without any stays as it is.
fn check_screen(text: &str) {
    const CONTROLS: [char; 3] = ['\x1b', '\r', '\x08'];
    let show = |pieces: Vec<&str>| {
        let mut screen = Screen::default();
        let settled: String = pieces.into_iter().map(|piece| screen.push(piece)).collect();
        settled + &screen.finish()
    };
    let shown = show(vec![text]);
    assert_eq!(shown, show(text_pieces(text)), "the cuts changed the screen");
    assert!(!shown.contains(CONTROLS), "{shown:?}");
    assert!(shown.len() <= 64 * text.len(), "{} bytes became {}", text.len(), shown.len());
    if !text.contains(CONTROLS) {
        assert_eq!(shown, text);
    }
}

/// What is found is JSON that stands in the reply, and any JSON is found again in a fence.
fn check_wrapped_json(text: &str) {
    let schema = json!({ "type": "object", "required": ["count"] });
    if let Some(value) = wrapped_json::unwrap(text, &schema) {
        serde_json::from_str::<IgnoredAny>(value).unwrap();
        assert!(text.contains(value));
    }
    if serde_json::from_str::<Value>(text).is_ok() {
        assert_eq!(wrapped_json::unwrap(&format!("Here:\n```json\n{text}\n```"), &schema), Some(text.trim()));
    }
}

/// A number of seconds means the same in a header as in an error's words.
fn check_wait(text: &str) {
    asked_wait::in_error(text);
    let Ok(header) = HeaderValue::from_str(text) else { return };
    let wait = asked_wait::in_headers(&HeaderMap::from_iter([(http::header::RETRY_AFTER, header)]));
    if text.chars().all(|it| it.is_ascii_digit() || it == '.') {
        assert_eq!(asked_wait::in_error(&format!("try again in {text}s")), wait);
    }
}

/// The first line is the content type. A page that names no other encoding and is sound UTF-8 stays as it is.
fn check_page(input: &[u8]) {
    let (content_type, body) = tenuto_fuzz::first_line(input);
    let Some(text) = tenuto_tools::read_page(&String::from_utf8_lossy(content_type), body) else { return };
    assert!(!text.contains('\0'));
    if let Ok(sound) = str::from_utf8(body)
        && !String::from_utf8_lossy(input).to_ascii_lowercase().contains("charset=")
    {
        assert_eq!(text, sound.strip_prefix('\u{feff}').unwrap_or(sound));
    }
}
