//! Diffs: their lines, numbers, colours and marks.

use serde_json::{Value, json};

use crate::{dom::Dom, log::Log};

fn edited(old: &str, new: &str, mut call: Value) -> Log {
    call["content"] = json!([{"type": "diff", "path": "/p/a.rs", "oldText": old, "newText": new}]);
    (call["title"], call["kind"]) = ("a.rs".into(), "edit".into());
    let mut log = Log::in_turn();
    log.announce("a", call);
    log
}

fn edit(old: &str, new: &str) -> Dom {
    edited(old, new, json!({})).page()
}

#[test]
fn a_diff_has_numbers_and_colours_and_marks_the_words_that_changed() {
    let same = "// same\n".repeat(10_000);
    let page =
        edit(&format!("{same}let é = a < 1;\n"), &format!("{same}let é = b < 1;\nmore();\n"));
    assert_eq!(page.texts("summary"), ["Edit a.rs +2 −1"]);
    assert_eq!(page.texts(r#"del data-old="10001""#), ["-let é = a < 1;\n"]);
    assert_eq!(page.texts(r#"ins data-line="10002""#), ["+more();\n"]);
    assert_eq!(page.texts("hk"), ["let", "let"]);
    let marks = page.find("mark").into_iter().filter(|node| node.name() == "mark");
    assert_eq!(marks.map(|mark| mark.text()).collect::<String>(), "abmore();");
}

#[test]
fn lines_with_little_in_common_have_no_marks() {
    let page = edit("one thing here\n", "something else entirely\n");
    assert_eq!(page.texts("pre"), ["-one thing here\n+something else entirely\n"]);
    assert!(page.find("").iter().all(|node| node.name() != "mark"));
}

#[test]
fn a_passage_is_numbered_only_where_its_line_is_known() {
    let passage = json!({"rawInput": {"old_string": "a"}});
    assert_eq!(edited("a", "b", passage).page().find("data-line").len(), 0);
    let located = json!({"locations": [{"path": "/p/a.rs", "line": 40}]});
    assert_eq!(edited("a", "b", located).page().texts(r#"ins data-line="40""#), ["+b\n"]);
}

#[test]
fn a_change_of_line_ends_shows_and_windows_line_ends_alone_do_not() {
    assert_eq!(edit("a\r\n", "b\r\n").texts("pre"), ["-a\n+b\n"]);
    assert_eq!(edit("a\r\n", "a\n").texts("pre"), ["-a␍\n+a\n"]);
    assert_eq!(edit("a\n", "a").texts("pre"), ["-a\n+a\n\\ No line break at the end\n"]);
}

#[test]
fn changes_that_are_far_apart_in_a_long_file_show_as_themselves() {
    let between: String = (0..20_000).map(|line| format!("line{line}();\n")).collect();
    let page = edit(&format!("a\n{between}b\n"), &format!("c\n{between}d\n"));
    assert_eq!(page.texts("summary"), ["Edit a.rs +2 −2"]);
}

#[test]
fn a_diff_too_costly_to_compare_is_a_replacement() {
    let between = "\n".repeat(150_000);
    let page = edit(&format!("a\n{between}b\n"), &format!("c\n{between}d\n"));
    assert_eq!(page.texts("summary"), ["Edit a.rs +150002 −150002"]);
}

#[test]
fn a_long_diff_can_be_loaded_whole() {
    let log = edited(&"a\n".repeat(3200), &"b\n".repeat(3200), json!({}));
    let page = log.page();
    assert_eq!(page.texts("data-from"), ["Cut short. Show 5400 lines more"]);
    assert!(log.unfolded(page.find("pre")[0]) == "-a\n".repeat(3200) + &"+b\n".repeat(3200));
}

#[test]
fn of_many_long_diffs_in_one_call_the_later_ones_wait_to_be_loaded() {
    let diff = |n| json!({"type": "diff", "path": format!("/p/{n}"), "newText": "a\n".repeat(900)});
    let mut log = Log::in_turn();
    log.announce("a", json!({"title": "Edit", "content": Vec::from_iter((0..40).map(diff))}));
    let page = log.page();
    assert_eq!(page.find("ins data-line").len(), 10 * 900);
    assert_eq!(page.texts("data-from"), ["Cut short. Show 900 lines more"; 30]);
    assert!(log.unfolded(page.find("pre")[39]) == "+a\n".repeat(900));
}
