//! What a provider's reason for ending a reply says about that reply.
//!
//! Gateways pass one provider's reasons through another's API, so all three APIs share one table.

use tenuto_protocol::ErrorCode;

use crate::failure::Failure;

/// The variants run from best to worst. A stream may give several reasons, and the worst of them holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    #[default]
    Complete,
    /// The provider's own loop stopped part of the way through the turn.
    Paused,
    OutputLimit,
    WindowFull,
    /// The provider disowns the reply, and another attempt may do better.
    Void,
    Filtered,
    Refused,
}

const REASONS: &[(Ending, &[&str])] = &[
    (Ending::Paused, &["pause_turn", "compaction"]),
    (Ending::OutputLimit, &["length", "max_tokens", "max_output_tokens", "max_completion_tokens", "max_messages"]),
    (Ending::WindowFull, &["model_context_window_exceeded", "model_length"]),
    (
        Ending::Void,
        &[
            "abort",
            "error",
            "function_call_filter",
            "insufficient_system_resource",
            "malformed_function_call",
            "malformed_model_output",
            "malformed_tool_use",
            "network_error",
            "repetition",
            "schema_enforcement_failed",
            "server_timeout",
            "unexpected_tool_call",
        ],
    ),
    (
        Ending::Filtered,
        &[
            "blocklist",
            "content_filter",
            "content_filtered",
            "guardrail_intervened",
            "image_safety",
            "prohibited_content",
            "recitation",
            "safety",
            "sensitive",
            "spii",
        ],
    ),
    (Ending::Refused, &["refusal"]),
];

impl Ending {
    /// An unknown reason counts as complete, since servers have many words for an ordinary end.
    pub fn of(reason: &str) -> Self {
        // A detail may follow the reason, as in `content_filter: RECITATION`.
        let name = reason.split_once(':').map_or(reason, |(name, _)| name).trim();
        let row = REASONS.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
        row.map_or(Self::Complete, |(ending, _)| *ending)
    }

    /// Fails if no part of the reply may be used. `reason` is the provider's word for this ending.
    pub fn check(self, reason: &str) -> Result<(), Failure> {
        const REWORD: &str = "Reword the message, or use another model.";
        let rejected = |cause: &str| Failure::new(ErrorCode::ModelRejected, cause, REWORD);
        match self {
            Self::Complete | Self::Paused | Self::OutputLimit => Ok(()),
            // A compaction makes room for the whole reply.
            Self::WindowFull => {
                let cure = "Compact the session, or start a new one.";
                Err(Failure::new(ErrorCode::ModelContextOverflow, "filled its context window in mid-reply", cure)
                    .quoting(reason))
            }
            Self::Void => {
                let cure = "Send the message again, or use another model.";
                let failure = Failure::new(ErrorCode::ModelInvalidResponse, "gave up its reply", cure);
                Err(failure.quoting(reason).transient())
            }
            Self::Filtered => Err(rejected("stopped the reply with its content filter").quoting(reason)),
            Self::Refused => Err(rejected("declined to answer").quoting(reason)),
        }
    }

    /// What the user is told of a reply that is kept, though it stops before its end.
    pub fn warning(self) -> Option<&'static str> {
        match self {
            Self::Paused => Some("The model paused its turn before it had finished. Send a message to let it go on."),
            Self::OutputLimit => Some(
                "The model's reply was cut off at its token limit. Raise the provider's maxOutputTokens, or ask for \
                 less at a time.",
            ),
            Self::Complete | Self::WindowFull | Self::Void | Self::Filtered | Self::Refused => None,
        }
    }

    /// Whether a limit on tokens ended the reply, which may then stop in the middle of a call.
    pub fn is_at_limit(self) -> bool {
        matches!(self, Self::OutputLimit | Self::WindowFull)
    }
}
