//! What a Stop means, and what may truthfully be said of it.

use atlas_protocol::{StopOutcome, TurnId, TurnState};

/// A turn's stored state, as far as a Stop depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TurnRow {
    pub id: TurnId,
    pub state: TurnState,
    pub marked: bool,
    /// Whether a process of the turn could not be killed.
    pub survived: bool,
}

/// The state of the conversation's turns, as read under its lock.
#[derive(Clone, Copy, Debug)]
pub enum Facts {
    Named { id: TurnId, row: Option<TurnRow> },
    Unnamed { running: Option<TurnRow>, about_to_run: bool, last_ended: Option<TurnRow> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Mark the running turn, withdraw the prompts behind it, and wait for its end.
    Mark(TurnId),
    /// Wait for the end of a turn that has its mark already.
    Await(TurnId),
    /// Withdraw this queued prompt, or all of them.
    Withdraw(Option<TurnId>),
    /// The Stop overtook its prompt: store the turn as stopped.
    StoreAsStopped(TurnId),
    /// End what earlier turns left running. If there is nothing, say `otherwise`.
    EndBackground {
        otherwise: StopOutcome,
    },
    Answer(StopOutcome),
}

impl Action {
    pub fn running_turn(self) -> Option<TurnId> {
        let (Self::Mark(turn) | Self::Await(turn)) = self else { return None };
        Some(turn)
    }

    /// What is left to do, given that the `first` try of the same Stop may have been stored.
    pub fn after(self, first: Self) -> Self {
        match (first, self) {
            (Self::Withdraw(_), Self::EndBackground { otherwise }) => Self::Answer(otherwise),
            _ => self,
        }
    }
}

pub fn decide(facts: Facts) -> Action {
    match facts {
        Facts::Named { id, row: None } => Action::StoreAsStopped(id),
        Facts::Named { row: Some(row), .. } | Facts::Unnamed { running: Some(row), .. } => {
            match (outcome(row), row.state) {
                (Some(outcome), _) => Action::Answer(outcome),
                (None, TurnState::Queued) => Action::Withdraw(Some(row.id)),
                (None, _) if row.marked => Action::Await(row.id),
                (None, _) => Action::Mark(row.id),
            }
        }
        Facts::Unnamed { about_to_run: true, .. } => Action::Withdraw(None),
        Facts::Unnamed { last_ended, .. } => Action::EndBackground {
            otherwise: last_ended.and_then(outcome).unwrap_or(StopOutcome::NotFound),
        },
    }
}

/// What Stop says of a turn, once that turn has ended.
pub fn outcome(row: TurnRow) -> Option<StopOutcome> {
    match row.state {
        TurnState::Queued | TurnState::Running => None,
        _ if row.survived => Some(StopOutcome::Unconfirmed),
        TurnState::Stopped => Some(StopOutcome::Aborted),
        _ => Some(StopOutcome::NotFound),
    }
}

#[cfg(test)]
mod tests {
    use StopOutcome::*;
    use TurnState::*;
    use uuid::Uuid;

    use super::*;

    const ID: TurnId = TurnId(Uuid::from_u128(1));

    fn row(state: TurnState, marked: bool) -> Option<TurnRow> {
        Some(TurnRow { id: ID, state, marked, survived: false })
    }

    #[test]
    fn each_state_has_its_action() {
        let named = |row| Facts::Named { id: ID, row };
        let unnamed = |running, about_to_run, last_ended| Facts::Unnamed {
            running,
            about_to_run,
            last_ended,
        };
        let survived = row(Stopped, true).map(|row| TurnRow { survived: true, ..row });
        for (facts, action) in [
            (named(None), Action::StoreAsStopped(ID)),
            (named(row(Queued, false)), Action::Withdraw(Some(ID))),
            (named(row(Running, false)), Action::Mark(ID)),
            (named(row(Running, true)), Action::Await(ID)),
            (named(row(Stopped, true)), Action::Answer(Aborted)),
            (named(survived), Action::Answer(Unconfirmed)),
            (named(row(Completed, false)), Action::Answer(NotFound)),
            (named(row(Interrupted, false)), Action::Answer(NotFound)),
            (unnamed(row(Running, false), true, None), Action::Mark(ID)),
            (unnamed(row(Running, true), true, None), Action::Await(ID)),
            (unnamed(None, true, row(Stopped, true)), Action::Withdraw(None)),
            (unnamed(None, false, None), Action::EndBackground { otherwise: NotFound }),
            (
                unnamed(None, false, row(Failed, false)),
                Action::EndBackground { otherwise: NotFound },
            ),
            (
                unnamed(None, false, row(Stopped, true)),
                Action::EndBackground { otherwise: Aborted },
            ),
        ] {
            assert_eq!(decide(facts), action, "{facts:?}");
        }
    }
}
