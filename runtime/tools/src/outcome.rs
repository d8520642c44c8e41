use tenuto_protocol::Image;

/// What a call gave. The model reads `text`, whether or not the call failed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}
