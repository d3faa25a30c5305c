//! Tells the latest of several overlapping requests from those that it has made obsolete.

use leptos::prelude::*;

/// A counter of the requests for one thing.
#[derive(Clone, Copy, Default)]
pub struct Latest(StoredValue<Ticket>);

/// A request's number. A later request has a greater one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u32);

impl Latest {
    /// Numbers a new request, which makes all earlier ones obsolete.
    pub fn begin(self) -> Ticket {
        self.0.update_value(|ticket| ticket.0 += 1);
        self.0.get_value()
    }

    /// Whether no request has begun since this one, and the view that made it is still there.
    pub fn is(self, ticket: Ticket) -> bool {
        self.0.try_get_value() == Some(ticket)
    }
}
