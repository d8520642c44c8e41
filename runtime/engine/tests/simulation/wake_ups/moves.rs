//! What can happen in a step.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Attach {
        continues: bool,
    },
    Leave,
    Send,
    Approve,
    /// One of the effects in flight reports whatever the dice say.
    Work,
    /// The oldest effect that can end does so, and the model asks for nothing more.
    Finish,
    /// A detached command exits, whether or not a runtime is watching.
    Exit,
    AddTimer,
    StopTimer,
    StopCrons,
    CancelJob {
        wakes: bool,
    },
    Interrupt,
    Abort,
    Suspend,
    Park,
    /// A server loads the session because the store says so.
    GoOn,
}

impl Move {
    pub fn random(dice: &mut Rng) -> Self {
        match dice.u8(..100) {
            0..6 => Self::Attach { continues: dice.bool() },
            6..8 => Self::Leave,
            8..18 => Self::Send,
            18..21 => Self::Approve,
            21..25 => Self::Exit,
            25..29 => Self::AddTimer,
            29 => Self::StopTimer,
            30..32 => Self::CancelJob { wakes: dice.bool() },
            32 => [Self::Interrupt, Self::Abort, Self::Suspend][dice.usize(..3)],
            33 => Self::Park,
            34..38 => Self::GoOn,
            _ => Self::Work,
        }
    }
}
