//! Tells the agent's echoes of what Atlas sent from other words of a person.

use serde::{Deserialize, Serialize};

/// The echoes that are due. They are counted, since their text may differ from what was typed.
#[derive(Default, Serialize, Deserialize)]
pub struct Echoes {
    prompt: Prompt,
    steered: usize,
    /// The message of the latest echo, whose further chunks are echoes too. It may have no id.
    latest: Option<Latest>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
enum Prompt {
    /// The agent has begun on the prompt, or there is none.
    #[default]
    Begun,
    Sent,
    Echoed,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Latest {
    message: Option<u64>,
}

impl Echoes {
    pub fn prompted(&mut self) {
        *self = Self { prompt: Prompt::Sent, ..Self::default() };
    }

    pub fn steered(&mut self) {
        self.steered += 1;
    }

    /// Takes in a turn's end. The echo of a steered message may come later still.
    pub fn turn_ended(&mut self) {
        self.prompt = Prompt::Begun;
    }

    /// Takes in other work. An agent that `always_echoes` may finish work of its own first.
    pub fn worked(&mut self, always_echoes: bool) {
        if !always_echoes || self.prompt == Prompt::Echoed {
            self.prompt = Prompt::Begun;
        }
        self.latest.take_if(|latest| latest.message.is_none());
    }

    /// Takes in words of the user under this hashed id, and says whether they are an echo.
    pub fn is_echo(&mut self, message: Option<u64>) -> bool {
        let latest = Some(Latest { message });
        if self.prompt != Prompt::Begun {
            self.prompt = Prompt::Echoed;
        } else if self.latest != latest {
            let Some(left) = self.steered.checked_sub(1) else { return false };
            self.steered = left;
        }
        self.latest = latest;
        true
    }
}
