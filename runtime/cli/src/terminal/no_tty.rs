//! Outside Unix there is no `/dev/tty`, so requests are left to `tenuto requests`.

use super::Style;

pub enum Tty {}

impl Tty {
    pub fn open() -> Option<Self> {
        None
    }

    pub fn write(&mut self, _: Style, _: &str) {
        match *self {}
    }

    pub fn discard_typing(&mut self) {
        match *self {}
    }

    pub async fn read_line(&mut self) -> Option<String> {
        match *self {}
    }
}

pub enum Modes {}

impl Modes {
    pub fn save() -> Option<Self> {
        None
    }

    pub fn show_prompt(&mut self, _: &str, _: bool) {
        match *self {}
    }

    pub fn erase_prompt(&mut self) {
        match *self {}
    }

    pub async fn key_pressed(&self) {
        match *self {}
    }
}

pub fn is_stdout_piped_at_terminal() -> bool {
    false
}

pub fn has_stdout_lost_its_reader() -> bool {
    false
}
