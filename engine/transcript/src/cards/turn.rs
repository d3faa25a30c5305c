//! The two ends of a turn: its prompt, and the line that says how long it took.

use atlas_protocol::{Attachment, Frame, Seq};

use super::{Cards, block, linked, words};
use crate::{
    Origin,
    html::copy_button,
    page::Card,
    reading::{Excerpt, Extent, Remark},
};

impl Cards {
    pub fn prompt(&self, frame: &Frame, prompt: Option<&str>, attachments: &[Attachment]) -> Card {
        let link = format!(
            r#"<a class="link" href="/c/{}#e{}" aria-label="Copy a link to this turn" title="Copy a link to this turn"></a>"#,
            self.conversation, frame.seq
        );
        let time = words::time(frame.time);
        let Some(prompt) = prompt else {
            let html = format!(r#"<span>Started by the agent</span>{time}{link}"#);
            return Card::new("unprompted", html);
        };
        let mut html = String::new();
        if !attachments.is_empty() {
            let all: String = attachments.iter().map(|file| self.attachment(file)).collect();
            html += &format!(r#"<div class="attached">{all}</div>"#);
        }
        if !prompt.is_empty() {
            let origin = Origin { first: frame.seq, last: Seq(0), piece: 0 };
            let text = Excerpt::new(prompt, Extent::Shown);
            html += &copy_button("the prompt", None);
            html +=
                &format!(r#"<div class="bubble">{}</div>"#, self.excerpt(&text, origin, linked));
        }
        Card::new("prompt", html + &time + &link)
    }

    fn attachment(&self, file: &Attachment) -> String {
        let url = file.path(self.conversation);
        match file.is_image() {
            true => block::image(&url, &file.name),
            false => block::download(&url, &file.name, Some(file.size)),
        }
    }

    /// `took` is absent at the end of a run.
    pub fn ending(
        &self,
        frame: &Frame,
        remark: Option<&Remark>,
        took: Option<i64>,
    ) -> Option<Card> {
        let took = took.map(|took| {
            let (took, time) = (words::duration(took), words::time(frame.time));
            format!(r#"<p class="took">Took {took}{time}</p>"#)
        });
        match remark {
            Some(remark) => Some(self.remark(frame.seq, remark, &took.unwrap_or_default())),
            None => Some(Card::new("ending", took?).with("data-state", "completed")),
        }
    }
}
