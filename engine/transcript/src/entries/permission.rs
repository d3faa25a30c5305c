//! An open permission request: all of what is asked, and a button for each of the agent's options.

use atlas_protocol::{Html, Seq, html, html::printable};

use super::{EntryRenderer, asked_by, call::title};
use crate::{
    html::exact,
    markdown,
    parse::{Call, Output, Permission, PermissionChoice, headline},
    patches::Card,
};

/// The characters in a line on the narrowest screen, and the most lines that surely show there
/// together with the buttons.
const NARROW_LINE: usize = 24;
const LINES_IN_VIEW: usize = 5;
/// The most files that a reminder names.
const NAMED_FILES: usize = 3;

impl EntryRenderer {
    pub fn permission(&self, id: Seq, request: &Permission) -> Card {
        let Permission { call, choices, reason, asker, .. } = request;
        let html = html! {
            p { strong { "Permission needed" } " " (heading(request)) }
            (asked_by(asker.as_deref()))
            @if !reason.trim().is_empty() { div class="md reason" { (markdown::render(reason)) } }
            (self.subject(call))
            @if is_long(request) { (reminder(call)) }
            div class="choices" {
                @for (number, choice) in (1..).zip(choices) { (button(id, number, choice)) }
            }
            @if let Some(rejection) = choices.iter().find(|choice| choice.kind == "reject_once") {
                (reason_form(id, &rejection.id))
            }
        };
        Card {
            permission: Some("open"),
            group: Some("Permission request"),
            ..Card::new("request permission", html)
        }
    }

    /// The input and output of the call that a request is about.
    pub(super) fn subject(&self, call: &Call) -> Html {
        let input = self.input(call, call.diffs().next().is_none());
        html! { div class="io" { (input) (self.outputs(call)) } }
    }
}

/// What is asked, in a few words: the request's own, where they are not just the call's.
fn heading(Permission { call, title: own, .. }: &Permission) -> Html {
    let own = Some(own.trim())
        .filter(|own| !own.is_empty() && !call.title.head.starts_with(own.trim_end_matches('…')));
    let shows_itself = call.diffs().next().is_some() || call.plan().is_some();
    match (own, &call.command) {
        (Some(own), None) if !shows_itself => html! { (exact(own)) " " (title(call)) },
        (Some(own), _) => exact(own),
        (None, Some(command))
            if call.title.is_blank() || call.title.head.contains(command.head.trim()) =>
        {
            html! { "Run a command" }
        }
        (None, Some(_)) => exact(&headline(&call.title.head, 300)),
        (None, None) => title(call),
    }
}

/// Whether the beginning of what is asked may be out of view when the buttons are in it.
fn is_long(Permission { call, reason, .. }: &Permission) -> bool {
    let lines = |text: &str| -> usize {
        text.lines().map(|line| line.len().div_ceil(NARROW_LINE).max(1)).sum()
    };
    let arguments = call.arguments.as_ref().filter(|_| call.diffs().next().is_none());
    let inputs = [Some(call.command.as_ref().unwrap_or(&call.title)), arguments];
    let outputs = call.outputs().into_iter().map(|(.., output)| match output {
        Output::Text(_, text) => lines(&text.head),
        Output::Diff(diff) => diff.lines.iter().map(|line| lines(&line.text).max(1)).sum(),
        Output::Block(_) | Output::More(_) => LINES_IN_VIEW,
    });
    let inputs = inputs.into_iter().flatten().map(|text| lines(&text.head));
    inputs.chain(outputs).sum::<usize>() + lines(reason) > LINES_IN_VIEW
}

/// What a long request is about, once more, to stand beside its buttons. It never passes for all of it.
fn reminder(call: &Call) -> Html {
    let mut files = Vec::from_iter(call.diffs().filter_map(|diff| diff.path.rsplit('/').next()));
    files.dedup();
    let (label, text) = match (&call.command, files.len()) {
        (Some(_), _) => ("The command above begins", call.headline()),
        (None, 0) => ("The request above is", call.headline()),
        (None, ..=NAMED_FILES) => ("The changes above are to", files.join(", ")),
        (None, count) => {
            let named = files[..NAMED_FILES].join(", ");
            ("The changes above are to", format!("{count} files: {named}, …"))
        }
    };
    html! { p class="reminder" { small { (label) } " " code { (exact(&text)) } } }
}

/// The button for one option. The first nine have a shortcut.
fn button(
    request: Seq,
    number: usize,
    PermissionChoice { id, name, kind }: &PermissionChoice,
) -> Html {
    let keys = (number <= 9).then(|| format!("Control+Shift+{number}"));
    html! {
        button type="button" data-request=(request) data-option=(printable(id))
            data-kind=(printable(kind)) aria-keyshortcuts=[&keys] {
            (printable(name))
            @if keys.is_some() { kbd aria-hidden="true" data-digit=(number) {} }
        }
    }
}

/// The form that chooses the option `rejection`, and tells the agent why.
fn reason_form(request: Seq, rejection: &str) -> Html {
    let field = html! {
        input name=":reason" aria-label="Reason for rejecting" placeholder="Or reject, and say why"
            required="" autocomplete="off" enterkeyhint="send" dir="auto";
    };
    html! {
        form class="why" data-request=(request) data-rejection=(printable(rejection)) {
            (field.self_closed())
            button type="submit" class="button" { "Send the reason" }
        }
    }
}
