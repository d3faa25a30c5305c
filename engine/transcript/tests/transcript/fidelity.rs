//! No letter, digit or operator of a message goes missing, and none is shown twice.

use atlas_fuzz::{fuzz, pick};

use crate::{
    documents::chunks,
    dom::Node,
    markdown::{assert_inert, streamed},
};

/// The text of a node, with each formula as its TeX.
fn reading(node: &Node) -> String {
    match node {
        Node::Element(..) if node.name() == "math" => {
            node.attribute("alttext").replace("&lt;", "<")
        }
        Node::Element(_, children) => children.iter().map(reading).collect(),
        Node::Text(text) => text.clone(),
    }
}

#[test]
fn fuzz_prose_reads_exactly_as_written_but_for_its_marks() {
    // What is written, and how it reads.
    let marked = [
        ("$a*b*c$", "a*b*c"),
        (r"\(x_1 - y_2 < 3\)", "x_1 - y_2 < 3"),
        (r"$$\frac{1}{2} \\ 50%$$", r"\frac{1}{2} \\ 50%"),
        ("**注意：**这个", "注意：这个"),
        ("`a || $b`", "a || $b"),
        ("<kbd>Ctrl</kbd>+C", "Ctrl+C"),
        ("[a+b](http://c)", "a+b"),
        (r"a\[0\]", "a[0]"),
        ("**$9**", "$9"),
    ];
    let plain = "2*3*4 x**2+y**2 $5 $10.50 $5-$7 $HOME/$USER ${A}${B} a<b a>=b x==y n-1 1/2 7%3 a^b !x \
                 a&&b 10~20 ~/x snake_case_name __init__.py Vec<T> a[i][j] [^a-z] שלום \
                 https://a.example/__b__/c https://a.example/d，然后 C:\\dir\\1";
    let plain: Vec<_> = plain.split(' ').map(|word| (word, word)).collect();
    // What stands around a line, and what that adds to the text.
    let frames = [
        ("", "", ""),
        ("## ", "", ""),
        ("- ", "", ""),
        ("> 1. ", "", ""),
        ("> [!NOTE]\n> ", "", "Note"),
        ("|h|\n|-|\n|", "|", "h"),
        ("[^n]: ", "", "n"),
        ("<details><summary>", "</summary>\n\n</details>", ""),
        ("<details>\n\n", "\n</details>", ""),
    ];
    fuzz(150, |rng| {
        let (mut text, mut expected) = (String::new(), String::new());
        for _ in 0..rng.usize(1..8) {
            let (before, after, added) = *pick(rng, &frames);
            text += &format!("{before}So");
            expected += &format!("{added}So");
            for _ in 0..rng.usize(1..8) {
                let words = if rng.bool() { &marked[..] } else { &plain[..] };
                let (written, read) = *pick(rng, words);
                text += &format!(" {written}");
                expected += &format!(" {read}");
            }
            text += &format!("{after}\n\n");
        }
        let page = streamed(&chunks(rng, &text));
        assert_eq!(page.0.values().map(reading).collect::<String>(), expected, "{text}");
    });
}

#[test]
fn fuzz_every_word_amid_any_marks_is_shown_once() {
    let marks = "\n¦\n¦\n¦\n\n¦\n\n¦ ¦ ¦    ¦\t¦- ¦1. ¦> ¦# ¦```¦~~~¦`¦*¦**¦_¦~¦|¦|a|b|\n|-|-|\n¦=¦[¦]¦]: ¦](¦)¦![¦[x] ¦\
                 \\¦$¦$$¦\n$$\n¦\\(¦\\)¦\\[¦\\]¦%¦\"¦<¦>¦<!--¦-->¦<br>¦<kbd>¦</kbd>¦<details>¦</details>¦<summary>¦\
                 </summary>¦[!NOTE]¦[^1]¦\n[^1]: ¦[r]¦\n[r]: ¦http://a.b/¦www.¦，¦@a.b¦&";
    let marks: Vec<_> = marks.split('¦').collect();
    fuzz(400, |rng| {
        let (mut text, mut words) = (String::new(), Vec::new());
        for _ in 0..*pick(rng, &[10, 30, 30, 100, 100, 300]) {
            if rng.usize(..3) == 0 {
                words.push(format!("q{}z", words.len()));
                text += &words[words.len() - 1];
            } else {
                text += *pick(rng, &marks);
            }
        }
        let page = streamed(&chunks(rng, &text));
        page.0.values().for_each(|entry| assert_inert(entry, &[]));
        let read: String = page.0.values().map(reading).collect();
        // An address, a title and a fence's language are attributes.
        let tags: String = page.find("").into_iter().map(Node::tag).collect();
        for word in words {
            let count = read.matches(&word).count();
            assert!(
                count == 1 || (count == 0 && tags.contains(&word)),
                "{count} of {word} in {text:?}"
            );
        }
    });
}
