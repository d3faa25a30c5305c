//! Each kind of entry as Markdown.

use atlas_protocol::Attachment;

use super::{AGENT_HEADING, USER_HEADING};
use crate::{
    ansi,
    markdown::closed,
    parse::{
        Answer, Block, Call, Diff, Excerpt, Form, Notice, Output, Plan, Subagent, WorkStatus,
        form_answers, form_decision, status_words,
    },
};

const CUT_SHORT: &str = "\n[cut short: the log has all of it]\n";

pub fn prompt(prompt: &str, attachments: &[Attachment]) -> String {
    let names = attachments.iter().map(|file| format!("\n\n*Attached:* {}", code(&file.name)));
    let prompt = closed(prompt);
    format!("{USER_HEADING}{prompt}{}{}", names.collect::<String>(), AGENT_HEADING.trim_end())
}

pub fn steered(text: &str, attachments: &[Attachment]) -> String {
    prompt(&format!("*Sent into the running turn:*\n\n{text}"), attachments)
}

/// A subagent, with its work as a quotation.
pub fn subagent(Subagent { name, state, .. }: &Subagent, work: &str) -> String {
    let mut text = "**Subagent:**".to_owned();
    if !name.is_empty() {
        text += &format!(" {}", code(name));
    }
    if let Some(status) = state.status {
        text += &format!(" ({})", status_words(status, false).1);
    }
    let work = format!("{work}\n\n{}", state.error);
    let lines = work.trim().lines().map(|line| format!("\n> {line}"));
    format!("{text}\n{}", lines.collect::<String>()).trim_end().to_owned()
}

/// The words that name the subagent which asks, if one does.
pub fn asker(name: Option<&str>) -> String {
    match name {
        None => String::new(),
        Some("") => " (asked by a subagent)".into(),
        Some(name) => format!(" (asked by the subagent {})", code(name)),
    }
}

pub fn block(block: &Block) -> String {
    let uri = if block.uri.is_empty() { String::new() } else { format!(" {}", code(&block.uri)) };
    format!("*Attached:* {}{uri}", code(&block.name))
}

pub fn plan(plan: &Plan) -> String {
    let step = |(status, words): &(WorkStatus, String)| {
        format!("- [{}] {words}", if *status == WorkStatus::Completed { 'x' } else { ' ' })
    };
    let steps: Vec<_> = plan.steps.iter().map(step).collect();
    format!("**Plan**\n\n{}{}", steps.join("\n"), closed(&plan.document))
}

pub fn question(form: &Form) -> String {
    let url = form.visit.as_ref().map(|(url, _)| format!(" {}", code(url)));
    let plan = if form.plan.is_empty() { "" } else { "\n\n" };
    format!(
        "**The agent asks:** {}{}{plan}{}",
        form.message,
        url.unwrap_or_default(),
        closed(form.plan.trim_end())
    )
}

pub fn answer(form: &Form, answer: &Answer) -> String {
    let answers = form_answers(form, answer).into_iter();
    let answers: String = answers.map(|(title, value)| format!("\n- {title}: {value}")).collect();
    format!("**{}**{answers}", form_decision(form, answer).1)
}

pub fn call(call: &Call) -> String {
    let title = call.headline();
    let status = call.failure().unwrap_or(call.status_words(false).1);
    let mut text = format!("**Tool:** {} ({status})", code(&title));
    if let Some(command) = call.command.as_ref().filter(|command| command.head != title) {
        text += &fenced("sh", &excerpt(command));
    }
    for (_, _, output) in call.outputs() {
        text += &match output {
            Output::Text(_, output) => fenced("", &ansi::strip(&excerpt(output))),
            Output::Diff(changes) => fenced("diff", &diff(changes)),
            Output::Block(content) => format!("\n\n{}", block(content)),
            Output::More(_) => format!("\n{CUT_SHORT}"),
        };
    }
    text
}

pub fn diff(diff: &Diff) -> String {
    let lines = diff.lines.iter().map(|line| match line.sign {
        '@' => "\n@@".to_owned(),
        sign => format!("\n{sign}{}", line.text),
    });
    let rest = if diff.length > diff.lines.len() { CUT_SHORT } else { "" };
    let remark = if diff.remark.is_empty() { String::new() } else { format!(" ({})", diff.remark) };
    format!("+++ {}{remark}{}{rest}", diff.path, lines.collect::<String>())
}

pub fn notice(notice: &Notice, origin: &str) -> String {
    let label = if notice.label.is_empty() { "Note" } else { &notice.label };
    let mut text = format!("**{label}** {}", notice.message).trim_end().to_owned();
    if let Some((id, words)) = &notice.link {
        text += &format!(" [{words}]({origin}/c/{id})");
    }
    if !notice.detail.trim().is_empty() {
        text += &fenced("", &ansi::strip(&notice.detail));
    }
    for (heading, names) in &notice.processes {
        let names: Vec<_> = names.iter().map(|name| code(name)).collect();
        text += &format!("\n\n{heading}: {}", names.join(", "));
    }
    text
}

pub fn excerpt(Excerpt { head, omitted, tail }: &Excerpt) -> String {
    [&**head, if *omitted > 0 { CUT_SHORT } else { "" }, tail].concat()
}

/// A run of backticks that is longer than any in the text.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub fn code(text: &str) -> String {
    let (ticks, pad) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn fenced(language: &str, text: &str) -> String {
    let fence = backticks(text, 3);
    format!("\n\n{fence}{language}\n{text}\n{fence}")
}
