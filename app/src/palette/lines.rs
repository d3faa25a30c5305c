//! The lines of a picker, and the one that Enter takes.

use leptos::prelude::Signal;

use crate::widgets::Command;

pub const SEARCHING: &str = "Searching…";

/// The lines for the text in a picker's field.
pub type Listing = Signal<Lines>;

#[derive(Clone)]
pub struct Lines {
    pub commands: Vec<Command>,
    /// How many of them, from the first on, answer the text as it is now.
    pub current: usize,
    /// What to say if there are none.
    pub remark: String,
    /// Whether the server has yet to give its whole answer.
    pub is_partial: bool,
}

impl Lines {
    pub fn whole(commands: Vec<Command>, remark: &str) -> Self {
        Self { current: commands.len(), commands, remark: remark.into(), is_partial: false }
    }

    /// Adds lines, which count as current only once no more can come before them.
    pub fn followed_by(mut self, later: Self) -> Self {
        if !self.is_partial {
            self.current += later.current;
        }
        if self.remark.is_empty() {
            self.remark = later.remark;
        }
        self.is_partial |= later.is_partial;
        self.commands.extend(later.commands);
        self
    }

    /// The selected line. That is the `chosen` one wherever an answer has moved it, and none once it
    /// has gone. Without a choice, it is the first current line that the query can mean.
    pub fn selection(&self, query: &str, chosen: Option<&(usize, Command)>) -> Option<usize> {
        let Some((was_at, chosen)) = chosen else {
            return self.commands[..self.current].iter().position(|it| it.is_meant_by(query));
        };
        let alike = (0..self.commands.len()).filter(|at| self.commands[*at].looks_like(chosen));
        alike.min_by_key(|at| at.abs_diff(*was_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(labels: &[&str]) -> Lines {
        Lines::whole(labels.iter().map(|label| Command::new(label, || ())).collect(), "")
    }

    #[test]
    fn a_hit_is_not_selected_while_a_title_may_still_come_before_it() {
        let searching = Lines { current: 0, is_partial: true, ..lines(&["old title"]) };
        assert_eq!(searching.followed_by(lines(&["hit"])).selection("a", None), None);
        assert_eq!(lines(&[]).followed_by(lines(&["hit"])).selection("a", None), Some(0));
    }

    #[test]
    fn a_choice_follows_its_line_and_never_passes_to_another() {
        let chosen = (1, Command::new("b", || ()));
        let selection = |labels| lines(labels).selection("", Some(&chosen));
        assert_eq!(selection(&["b", "b"]), Some(1));
        assert_eq!(selection(&["a", "new", "b"]), Some(2));
        assert_eq!(selection(&["a", "c"]), None);
    }
}
