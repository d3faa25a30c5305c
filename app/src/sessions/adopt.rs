//! The dialog that lists an agent's sessions for a folder, and adopts one.

use atlas_protocol::{ListedSession, Sessions};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    route::path_of,
    start::{self, StartChoice},
    widgets::{Dialog, Tone, aria, button, dialog, folder_name, notice, title_or_default},
};

pub const ADOPT: &str = "Adopt a session from the terminal…";

#[derive(Clone, Copy)]
struct Chooser {
    page: Page,
    dialog: Dialog,
    choice: StoredValue<StartChoice>,
    /// The sessions so far, which are absent until the first page has come.
    found: RwSignal<Option<Sessions>>,
    /// What is being waited for, or empty.
    busy: RwSignal<&'static str>,
    error: RwSignal<Option<String>>,
}

/// Opens the dialog for the agent and folder of the start form, or else of the conversation on
/// screen.
pub fn choose_here(page: Page) {
    if let Some(button) = browser::find(".start .adopt") {
        return browser::click(&button);
    }
    let here = page.with_status(|it| {
        Some(StartChoice { host: it.host.clone(), agent: it.agent.clone(), cwd: it.cwd.clone() })
    });
    let mut choice = here.unwrap_or_else(|| start::propose(page, None));
    if let Some(row) = page.conversation_untracked().and_then(|open| page.row(open)) {
        choice.cwd = row.project;
    }
    choose(page, choice);
}

pub fn choose(page: Page, choice: StartChoice) {
    let title = format!("Sessions of {} in {}", choice.agent, folder_name(&choice.cwd));
    let content = move |dialog| {
        let (choice, (found, busy, error)) = (StoredValue::new(choice), Default::default());
        let chooser = Chooser { page, dialog, choice, found, busy, error };
        chooser.fetch(None);
        chooser.view()
    };
    dialog("sessions", &title, content);
}

impl Chooser {
    /// Makes a request unless one is under way. Its answer is taken only if the dialog is still there.
    fn request<T>(
        self,
        what: &'static str,
        request: impl Future<Output = Result<T, api::ApiError>> + 'static,
        take: impl FnOnce(T) + 'static,
    ) {
        if !self.busy.get_untracked().is_empty() {
            return;
        }
        self.busy.set(what);
        self.error.set(None);
        spawn_local(async move {
            match request.await {
                _ if self.busy.is_disposed() => return,
                Ok(answer) => take(answer),
                Err(refusal) => self.error.set(Some(refusal.0.message)),
            }
            self.busy.try_set("");
        });
    }

    fn fetch(self, cursor: Option<String>) {
        let StartChoice { host, agent, cwd } = self.choice.get_value();
        let request = api::sessions(agent, cwd, Some(host), cursor);
        self.request("Asking the agent…", request, move |more| {
            let mut found = self.found.write();
            let found = found.get_or_insert_default();
            found.sessions.extend(more.sessions);
            found.next = more.next;
        });
    }

    fn adopt(self, session: String) {
        let StartChoice { host, agent, cwd } = self.choice.get_value();
        let request = api::adopt(agent, cwd, Some(host), session);
        self.request("Loading its history…", request, move |created| {
            self.dialog.close();
            self.page.go_and_write(&path_of(created.id));
        });
    }

    fn row(self, session: ListedSession) -> AnyView {
        let known = if session.conversation.is_some() { "In Atlas" } else { "" };
        let when = session.updated_at.map(|at| browser::time_words(at, true));
        let about = [known, &when.unwrap_or_default()].join(" · ");
        let (title, about) =
            (title_or_default(&session.title), about.trim_matches([' ', '·']).to_owned());
        view! {
            <button type="button" class="item" on:click=move |_| self.adopt(session.id.clone())>
                <span>{title}</span>
                <small>{about}</small>
            </button>
        }
        .erased()
    }

    fn view(self) -> AnyView {
        let rows = move || {
            let Sessions { sessions, next } = self.found.get().unwrap_or_default();
            let mut rows: Vec<_> = sessions.into_iter().map(|session| self.row(session)).collect();
            if next.is_some() {
                rows.push(button("button", "Show more", move || self.fetch(next.clone())));
            }
            rows
        };
        let status = move || match (self.busy.get(), &*self.found.read()) {
            ("", Some(found)) if !found.sessions.is_empty() => {
                "Leave a session in the terminal before you go on with it here."
            }
            ("", Some(Sessions { next: None, .. })) => "The agent has no sessions for this folder.",
            (busy, _) => busy,
        };
        view! {
            <div class="found" aria-busy=move || aria(!self.busy.get().is_empty())>
                {rows}
            </div>
            {move || self.error.get().map(|message| notice(Tone::Danger, &message, None))}
            <p role="status">{status}</p>
        }
        .erased()
    }
}
