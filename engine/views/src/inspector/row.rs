//! A frame in one line: its direction, time, method and size.

use atlas_acp::{Label, LogLine};
use atlas_protocol::{Frame, Html, Source, html, html::printable, size_words};

const NAME_CHARS: usize = 80;

/// A frame's row, with its time in a `zone` that is so many minutes east of UTC.
pub fn row(frame: &Frame, zone: i32) -> Html {
    let (arrow, direction) = match frame.from {
        Source::Agent => ("←", "From the agent"),
        Source::Client => ("→", "To the agent"),
        Source::Extension => ("⇠", "From the extension"),
        Source::Atlas => ("•", "A note by Atlas"),
    };
    let (name, detail) = describe(&frame.body);
    let [name, detail] =
        [name, detail].map(|it| printable(&it.chars().take(NAME_CHARS).collect::<String>()));
    html! {
        details class={ "from-" (frame.from.name()) } data-seq=(frame.seq) {
            summary {
                span class="seq" { (frame.seq) } " "
                span class="way" role="img" aria-label=(direction) title=(direction) { (arrow) } " "
                span class="method" { (name) " " i { (detail) } } " "
                span class="size" { (size_words(frame.body.len() as u64)) } " "
                time { (clock(frame.time + i64::from(zone) * 60_000)) }
            }
            div {}
        }
    }
}

/// The name of a line, and a detail.
fn describe(body: &[u8]) -> (String, String) {
    let Label { name, detail } = LogLine::new(Source::Agent, body).label();
    (name.unwrap_or_else(|| "not a message".into()), detail)
}

fn clock(millis: i64) -> String {
    let millis = millis.rem_euclid(86_400_000);
    let seconds = millis / 1000;
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    format!("{hours:02}:{minutes:02}:{:02}.{:03}", seconds % 60, millis % 1000)
}

#[test]
fn each_kind_of_line_gets_a_name() {
    let update = r#"{"method":"session\/update","params":{"update":{"sessionUpdate":"plan"}}}"#;
    for (line, name, detail) in [
        (update, "session/update", "plan"),
        (r#"{"id":0,"method":"initialize","params":[]}"#, "initialize", "#0"),
        (r#"{"id":"a","result":null}"#, "result", "#a"),
        (r#"{"id":3,"error":{}}"#, "error", "#3"),
        (r#"{"note":"turn_ended"}"#, "turn_ended", ""),
        (r#"{"event":"work_started"}"#, "work_started", ""),
        (r#"{"event":"notice","text":"Retrying"}"#, "notice", ""),
        (r#"{"method":7}"#, "7", ""),
        ("[1]", "not a message", "[1]"),
    ] {
        assert_eq!(describe(line.as_bytes()), (name.into(), detail.into()));
    }
}
