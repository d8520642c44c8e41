use tenuto_protocol::Image;

/// What a call gave. The model reads `text`, whether or not the call failed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
    /// The call failed because the working directory is gone. Only a person can mend that, so the run fails too.
    pub directory_is_gone: bool,
    /// The command runs on by itself, and its folder will say how it ends.
    pub is_detached: bool,
}

impl Outcome {
    /// A call that worked, and gave only text.
    pub fn success(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// A call that failed. The text names the cause and the cure.
    pub fn failure(text: String) -> Self {
        Self { text, is_error: true, ..Self::default() }
    }
}
