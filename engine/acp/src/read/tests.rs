//! What all readers of a line must agree on.

use atlas_fuzz::{fuzz, mutate, pick};

use super::*;

const LINES: &[&str] = &[
    r#"{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Hi"}}}}"#,
    r#"{"params":{"update":{"content":{"text":"\ud83d"},"sessionUpdate":"agent_thought_chunk"},"sessionId":"\u0073"},"method":"session\/update","x":1}"#,
    r#"{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"current_mode_update","currentModeId":"plan"}}}"#,
    r#"{"id":0,"method":"session/request_permission","params":{"sessionId":"s","options":[{"optionId":"yes"}]}}"#,
    r#"{"id":1,"method":"elicitation/create","params":{"sessionId":"s","mode":"url","url":"https://a.example"}}"#,
    r#"{"id":"a","method":"fs/read_text_file","params":{"sessionId":"s","path":"/a"}}"#,
];

fn outline(event: Event<'_>) -> (Option<Cow<'_, str>>, std::mem::Discriminant<EventKind<'_>>) {
    (event.session, std::mem::discriminant(&event.kind))
}

#[test]
fn every_update_and_request_names_its_session_however_it_is_spelled() {
    for line in LINES {
        let message = LogLine::new(Source::Agent, line.as_bytes());
        for event in [message.read(), message.skim()] {
            assert_eq!(event.session.as_deref(), Some("s"), "{line}");
        }
    }
}

#[test]
fn a_skim_builds_nothing_of_a_chunk() {
    for (line, expected) in [(LINES[0], "Hi"), (LINES[1], "\u{fffd}")] {
        let message = LogLine::new(Source::Agent, line.as_bytes());
        assert!(matches!(message.skim().kind, EventKind::Work(None)));
        let EventKind::Work(Some(Work::Chunk { content, .. })) = message.read().kind else {
            panic!("{line} is no chunk");
        };
        assert!(matches!(content, Content::Text(text) if text == expected));
    }
}

#[test]
fn fuzz_a_skim_a_reading_and_the_shortcut_agree() {
    fuzz(2000, |rng| {
        let sample = *pick(rng, LINES);
        let line = mutate(rng, sample);
        let message = LogLine::new(Source::Agent, &line);
        let slow = from_agent(&message.text, Depth::Full);
        let slow = outline(slow.unwrap_or(Event::without_session(EventKind::Other)));
        assert_eq!(outline(message.read()), slow, "{}", message.text);
        assert_eq!(outline(message.skim()), slow, "{}", message.text);
    });
}
