//! An open permission request: all of what is asked, and a button for each of the agent's options.

use atlas_protocol::Seq;

use super::{Cards, call::title};
use crate::{
    html::{escape, escape_exactly},
    page::Card,
    reading::{Call, Choice, Permission, headline},
};

impl Cards {
    pub fn permission(&self, id: Seq, Permission { call, choices, .. }: &Permission) -> Card {
        let button = |(digit, Choice { id: option, name, kind }): (usize, &Choice)| {
            let (keys, hint) = match digit {
                ..=9 => (
                    format!(r#" aria-keyshortcuts="Control+Shift+{digit}""#),
                    format!(r#"<kbd aria-hidden="true" data-digit="{digit}"></kbd>"#),
                ),
                _ => Default::default(),
            };
            format!(
                r#"<button type="button" data-request="{id}" data-option="{}" data-kind="{}"{keys}>{}{hint}</button>"#,
                escape(option),
                escape(kind),
                escape(name)
            )
        };
        let what = match &call.command {
            Some(command)
                if call.title.is_blank() || call.title.head.contains(command.head.trim()) =>
            {
                "Run a command".to_owned()
            }
            Some(_) => escape_exactly(&headline(&call.title.head, 300)),
            None => title(call),
        };
        let html = format!(
            r#"<p><strong>Permission needed</strong> {what}</p>{}<div class="choices">{}</div>"#,
            self.subject(call),
            (1..).zip(choices).map(button).collect::<String>()
        );
        (Card::new("request permission", html).with("data-permission", "open"))
            .with("role", "group")
            .with("aria-label", "Permission request")
    }

    pub(super) fn subject(&self, call: &Call) -> String {
        let input = self.input(call, call.diffs().next().is_none());
        format!(r#"<div class="io">{input}{}</div>"#, self.outputs(call))
    }
}
