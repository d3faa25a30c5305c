//! What a chunk sends does not grow with what came before it.

use atlas_protocol::{Patch, Seq};
use serde_json::json;

use crate::log::{Log, content};

/// The bytes that each frame sent, from a frame on.
fn bytes(log: &mut Log, from: usize) -> Vec<usize> {
    let late = log.0.split_off(from);
    let mut transcript = log.folded();
    let bytes = late.iter().map(|frame| {
        let cursor = transcript.seq();
        transcript.fold(frame);
        serde_json::to_string(&transcript.patches_since(cursor)).unwrap().len()
    });
    bytes.collect()
}

#[test]
fn a_late_chunk_of_any_long_block_is_small() {
    for (start, repeated, most) in [
        ("", "word ", 80),
        ("", "A **bold** sentence. ", 120),
        ("", "unbroken", 80),
        ("", "short line\n", 80),
        ("", "A paragraph.\n\n", 100),
        ("```rust\n", "let a = 1;\n", 200),
        ("```\n", "minified();", 100),
        ("| a | b |\n|-|-|\n", "| one | two |\n", 200),
        ("", "1. an item\n", 130),
        ("- outer\n  > 1. inner\n", "  >    - deep item\n", 130),
        ("<div>\n", "raw line\n", 100),
        ("", "So $x^2$ holds. ", 200),
        ("$$\n", "a + b\n", 200),
        ("<details>\n\n> [!NOTE]\n", "> A [link][a].\n>\n", 130),
        ("", "[a]: http://a\n", 200),
    ] {
        let mut log = Log::in_turn();
        log.say(start).say(&repeated.repeat(1500));
        let from = log.0.len();
        // More than the longest piece that a block is split into.
        for chunk in repeated.repeat(6000 / repeated.len()).as_bytes().chunks(7) {
            log.say(str::from_utf8(chunk).unwrap());
        }
        let bytes = bytes(&mut log, from).into_iter().max().unwrap();
        assert!(bytes > "[]".len() && bytes <= most, "{bytes} bytes for a chunk of {repeated:?}");
    }
}

#[test]
fn a_word_is_appended_to_the_text_that_a_reader_may_have_selected() {
    let mut log = Log::in_turn();
    let mut transcript = log.say("First.\n\nA 🦀 <").say(" word").folded();
    let patches = transcript.patches_since(log.0[1].seq);
    assert_eq!(json!(patches).to_string(), r#"[{"s":[2,[0,1,0],6," word",[]]}]"#);
}

#[test]
fn output_that_is_resent_whole_is_sent_once_however_many_calls_came_before() {
    let mut log = Log::in_turn();
    for call in 0..2000 {
        log.announce(&call.to_string(), json!({"title": "Read", "status": "completed"}));
    }
    let line = format!("{}\n", "x".repeat(199));
    for lines in 1..150 {
        log.amend(
            "7",
            json!({"status": "in_progress", "content": content(&[&line.repeat(lines)])}),
        );
    }
    assert_only_growth_is_sent(&mut log, 2002, line.len());
}

/// Of a long output the last few lines are sent once more, each time that its end moves on.
fn assert_only_growth_is_sent(log: &mut Log, from: usize, growth: usize) {
    let sent = bytes(log, from);
    let moves = sent.iter().filter(|bytes| **bytes > growth + 150).count();
    assert!(moves <= sent.len() * growth / 8000, "{sent:?}");
    assert!(sent.iter().all(|bytes| (growth..3000).contains(bytes)), "{sent:?}");
}

#[test]
fn a_terminal_shows_its_latest_line_at_the_cost_of_that_line() {
    let mut log = Log::in_turn();
    log.announce("a", json!({"content": [{"type": "terminal", "terminalId": "t"}]}))
        .print("start\n");
    for line in 0..600 {
        log.print(&format!("{line:0>99}\n"));
    }
    assert!(log.page().texts("pre")[0].ends_with("0599"));
    assert_only_growth_is_sent(&mut log, 3, 100);
}

#[test]
fn a_subagents_chunk_costs_that_chunk_however_much_it_has_done() {
    let mut log = Log::in_version_2();
    for call in 0..150 {
        log.run("a", &call.to_string(), "make");
    }
    let from = log.say_in("a", "m", "start\n").0.len();
    for line in 0..600 {
        log.say_in("a", "m", &format!("{line:0>99}\n"));
    }
    assert_only_growth_is_sent(&mut log, from, 100);
}

#[test]
fn a_call_is_never_replaced_so_it_stays_as_the_reader_opened_it() {
    let mut log = Log::in_turn();
    log.announce("a", json!({"title": "Terminal"}));
    log.amend("a", json!({"title": "ls", "status": "failed", "content": content(&["no"])}));
    let patches = log.folded().patches_since(log.0[1].seq);
    assert!(matches!(patches[..], [Patch::Splice(_), Patch::Splice(_)]), "{patches:?}");
}

#[test]
fn a_viewer_that_is_far_behind_gets_its_own_entries_mended_and_only_the_latest_new_ones() {
    let mut log = Log::in_turn();
    log.announce("seen", json!({"title": "Read"}));
    for call in 0..2000 {
        log.announce(&call.to_string(), json!({"title": "Read"}));
    }
    let mut transcript = log.amend("seen", json!({"status": "completed"})).folded();
    let patches = transcript.patches_since(Seq(2));
    let [Patch::Splice(mended), Patch::Gap, latest @ ..] = &patches[..] else { panic!("no gap") };
    assert_eq!(mended.entry, Seq(2));
    let screen = transcript.entries_before(Seq(u64::MAX), 40, transcript.seq());
    assert_eq!(latest, Vec::from_iter(screen.into_iter().map(Patch::Put)));
    assert!(!transcript.patches_since(Seq(1902)).contains(&Patch::Gap));
}

/// A browser lays out again the elements that a chunk is in, and visits all their children.
#[test]
fn a_long_run_is_in_boxes_of_about_a_hundred_wherever_it_stands() {
    let outline = "  - a\n    - b\n      - c\n      - d\n";
    for (start, repeated, boxes) in [
        ("", "Text.\n\n", r#"div class="md""#),
        ("", "> Text.\n>\n", r#"div class="md""#),
        ("- > outer\n", "  > > Text.\n  > >\n", r#"div class="md""#),
        ("- outer\n", outline, r#"ul class="continued""#),
        ("<details>\n\n", "Text.\n\n", r#"div class="md""#),
    ] {
        let page = Log::in_turn().say(start).say(&repeated.repeat(1000)).page();
        let last = page.find(boxes).pop().unwrap();
        let paragraphs = last.find("p").iter().filter(|node| node.name() == "p").count();
        assert_eq!(paragraphs, 100, "{repeated:?}");
    }
}
