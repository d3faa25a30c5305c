//! Which conversations stand under which heading, and what each one's state comes to.

use atlas_protocol::{ConversationId, List, Summary, TurnState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowStatus {
    Asking,
    Running,
    Queued,
    Failed(&'static str),
    Unread,
    Idle,
    Asleep,
}

impl RowStatus {
    pub fn of(row: &Summary) -> Self {
        match row.state {
            _ if row.asking => Self::Asking,
            Some(TurnState::Running) => Self::Running,
            _ if row.queued => Self::Queued,
            Some(TurnState::Failed) => Self::Failed("Failed"),
            Some(TurnState::Interrupted) => Self::Failed("Interrupted"),
            Some(TurnState::Stalled) => Self::Failed("Stalled"),
            _ if row.unread => Self::Unread,
            _ if row.awake => Self::Idle,
            _ => Self::Asleep,
        }
    }

    /// The CSS class, which gives the status a shape and a colour, and its label.
    pub fn class_and_label(self) -> (&'static str, &'static str) {
        match self {
            Self::Asking => ("asking", "Needs you"),
            Self::Running => ("running", "Running"),
            Self::Queued => ("running", "Queued"),
            Self::Failed(name) => ("wrong", name),
            Self::Unread => ("unread", "Unread"),
            Self::Idle => ("idle", "Idle"),
            Self::Asleep => ("asleep", "Asleep"),
        }
    }
}

/// Whether the conversation waits for an answer, or has come to an end that nobody has seen.
pub fn needs_me(row: &Summary) -> bool {
    row.asking || (row.unread && !row.queued && !row.archived)
}

/// The most headings and rows that are in sight at once on a small screen.
const SHORT_LIST: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading<'a> {
    Asking,
    Unread,
    Pinned,
    Project { host: &'a str, path: &'a str },
}

impl Heading<'_> {
    /// The heading at the top of a long list that a row belongs under, if it needs the user.
    pub fn urgent(row: &Summary) -> Option<Self> {
        let heading = if row.asking { Self::Asking } else { Self::Unread };
        (needs_me(row) && !row.pinned).then_some(heading)
    }
}

pub type Group<'a> = (Heading<'a>, Vec<&'a Summary>);

/// The open conversation, and the urgent heading that it had when it was opened. It keeps that
/// place, so that reading or answering it moves no row.
pub type OpenRow = Option<(ConversationId, Option<Heading<'static>>)>;

/// The list's groups: the pinned conversations, then each project in the order of its latest one.
/// In a long list, those that need the user come before them all.
pub fn groups(list: &List, archive: bool, open: OpenRow) -> Vec<Group<'_>> {
    let plain = grouped(list, archive, &|_| None);
    if archive || plain.iter().map(|(_, rows)| 1 + rows.len()).sum::<usize>() <= SHORT_LIST {
        return plain;
    }
    grouped(list, archive, &|row| match open {
        Some((id, held)) if id == row.id => held,
        _ => Heading::urgent(row),
    })
}

fn grouped<'a>(
    list: &'a List,
    archive: bool,
    urgent: &dyn Fn(&Summary) -> Option<Heading<'static>>,
) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> =
        [Heading::Asking, Heading::Unread, Heading::Pinned].map(|it| (it, Vec::new())).into();
    // An archived conversation may be at work, and then its questions must not go unseen.
    let shown = |row: &&Summary| row.archived == archive || (row.asking && !archive);
    for row in list.conversations.iter().filter(shown) {
        let project = Heading::Project { host: &row.host, path: &row.project };
        let heading = if row.pinned { Heading::Pinned } else { urgent(row).unwrap_or(project) };
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, rows)) => rows.push(row),
            None => groups.push((heading, vec![row])),
        }
    }
    groups.retain(|(_, rows)| !rows.is_empty());
    groups
}

#[cfg(test)]
pub mod tests {
    use uuid::Uuid;

    use super::*;

    pub fn row(id: u128, project: &str) -> Summary {
        Summary {
            id: ConversationId(Uuid::from_u128(id)),
            title: String::new(),
            agent: "omp".into(),
            host: "desk".into(),
            cwd: format!("/worktrees/{id}"),
            project: project.into(),
            active_at: 0,
            state: None,
            asking: false,
            queued: false,
            unread: false,
            awake: false,
            pinned: false,
            archived: false,
        }
    }

    #[test]
    fn rows_stand_under_their_project_unless_pinned_or_put_away() {
        let conversations = vec![
            row(1, "/b"),
            row(2, "/a"),
            Summary { archived: true, ..row(3, "/a") },
            Summary { archived: true, asking: true, ..row(4, "/b") },
            Summary { pinned: true, ..row(5, "/a") },
            Summary { host: "lab".into(), ..row(6, "/a") },
        ];
        let list = List { conversations, ..List::default() };
        let ids = |archive| -> Vec<Vec<_>> {
            let ids = |(_, rows): Group| rows.iter().map(|row| row.id.0.as_u128()).collect();
            groups(&list, archive, None).into_iter().map(ids).collect()
        };
        assert_eq!(ids(false), [vec![5], vec![1, 4], vec![2], vec![6]]);
        assert_eq!(ids(true), [[3], [4]]);
    }
}
