//! The work that Claude schedules. ACP does not list it, so it is read from its tools' results.

use serde::{Deserialize, Serialize};

/// The time at which scheduled work is due.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Due {
    /// The one wake-up of a session, which ends with its process, in milliseconds since 1970.
    WakeUp(i64),
    /// A job with its id and its schedule in words. A resumed session has it again.
    Job { id: String, when: String, repeats: bool },
}

pub enum ScheduleChange {
    Add(Due),
    EndWakeUp,
    /// The end of the job whose id stands in this text.
    EndJob(String),
}

impl ScheduleChange {
    /// The change that a tool's result at `now` reports, if any.
    pub fn read(tool: &str, result: &str, now: i64) -> Option<Self> {
        let between = |before, after| Some(result.split_once(before)?.1.split_once(after)?.0);
        match tool {
            "ScheduleWakeup" => Some(match between("(in ", "s)").map(str::parse::<u32>) {
                // It is due on a whole minute, which the rounded seconds must not fall short of.
                Some(seconds) => {
                    Self::Add(Due::WakeUp(now + (i64::from(seconds.ok()?) + 1) * 1000))
                }
                None => result.starts_with("Loop stopped").then_some(Self::EndWakeUp)?,
            }),
            "CronCreate" => {
                let (start, _) = result.strip_prefix("Scheduled ")?.split_once(" (")?;
                let id = start.rsplit(' ').next()?.into();
                let repeats = start.starts_with("recurring");
                let when = if repeats {
                    between(" (", ")")
                } else {
                    between("Next run: ", ".").or(between(" (", ")"))
                };
                Some(Self::Add(Due::Job { id, when: when?.into(), repeats }))
            }
            // Whether it was cancelled or not found, it is gone.
            "CronDelete" => Some(Self::EndJob(result.into())),
            _ => None,
        }
    }
}

impl Due {
    /// The prompt that has the agent end it.
    pub fn end_prompt(&self) -> String {
        match self {
            Self::WakeUp(_) => {
                "Cancel your wake-up with ScheduleWakeup's `stop`, and do nothing else.".into()
            }
            Self::Job { id, .. } => {
                format!("Delete the job {id} with CronDelete, and do nothing else.")
            }
        }
    }
}
