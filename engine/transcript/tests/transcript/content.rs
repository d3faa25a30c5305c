//! Images, sounds, files and links, and the texts behind copy buttons.

use atlas_protocol::{Attachment, AttachmentId, Note, TurnState};
use atlas_transcript::Media;
use serde_json::{Value, json};

use crate::log::Log;

fn said(block: Value) -> Log {
    let mut log = Log::default();
    log.update("agent_message_chunk", json!({"content": block}));
    log
}

#[test]
fn only_raster_images_and_sounds_are_shown_and_all_else_is_a_download() {
    for (media_type, element, served) in [
        ("IMAGE/PNG", "img src", Some("image/png")),
        ("audio/wav; rate=8000", "audio controls", Some("audio/wav")),
        ("image/svg+xml", "download=", None),
        ("text/html", "download=", None),
    ] {
        let blob = json!({"uri": "https://far.example/a", "mimeType": media_type, "blob": "AAAA"});
        let plain = json!({"type": "image", "mimeType": media_type, "data": "AAAA"});
        for log in [said(plain), said(json!({"type": "resource", "resource": blob}))] {
            let page = log.page();
            assert!(page.find(element)[0].tag().contains("/frames/1/media/0"), "{page:?}");
            assert_eq!(Media::of(&log.0[0], 0).unwrap().media_type, served);
        }
    }
}

#[test]
fn a_tool_names_each_image_by_its_place() {
    let image =
        |data| json!({"type": "content", "content": {"mimeType": "image/gif", "data": data}});
    let mut log = Log::default();
    log.announce("a", json!({"content": [image("AAAA"), image("BBBB")]}));
    assert!(log.page().find("img")[2].tag().contains("/frames/1/media/1"));
    assert_eq!(Media::of(&log.0[0], 1).unwrap().base64, "BBBB");
    assert!(Media::of(&log.0[0], 2).is_none());
}

#[test]
fn a_link_leads_to_the_web_or_names_a_file_and_a_files_text_folds() {
    let link = |uri| said(json!({"type": "resource_link", "name": "Notes", "uri": uri})).page();
    assert_eq!(link("https://example.com/a").texts(r#"href="https://example.com/a""#), ["Notes"]);
    assert_eq!(link("file:///p/my%20notes.md").texts(r#"data-path="/p/my notes.md""#), ["Notes"]);
    assert_eq!(link("javascript:alert(1)").find("href").len(), 0);
    let file = json!({"type": "resource", "resource": {"uri": "file:///p/a.txt", "text": "<b>"}});
    let page = said(file).page();
    assert_eq!([page.texts("summary"), page.texts("pre")], [["a.txt"], ["<b>"]]);
}

#[test]
fn an_address_with_www_is_a_link_and_a_files_name_is_not() {
    let page = Log::in_turn().say("See www.example.com/a, main.rs and https://b.example.").page();
    let links: Vec<_> = page.find("_blank").iter().map(|link| link.attribute("href")).collect();
    assert_eq!(links, ["http://www.example.com/a", "https://b.example"]);
}

#[test]
fn a_prompt_shows_its_attachments() {
    let file = |name: &str, media_type: &str| Attachment {
        id: AttachmentId(Default::default()),
        name: name.into(),
        media_type: media_type.into(),
        size: 2000,
    };
    let attachments = vec![file("\"a\".png", "image/png"), file("<b>.svg", "image/svg+xml")];
    let page =
        Log::default().note(Note::TurnStarted { prompt: Some("".into()), attachments }).page();
    assert_eq!(page.find("img")[0].attribute("alt"), "&quot;a&quot;.png");
    assert_eq!(page.texts("download"), ["<b>.svg 2 KB"]);
}

#[test]
fn a_message_and_a_long_prompt_are_read_again_as_they_were_written() {
    let (mut log, prompt) = (Log::default(), "a <line>\n".repeat(5000) + "end");
    log.start(&prompt).say("**One**");
    log.say(" <two>").think("Hm").say("Three").end(TurnState::Completed);
    let page = log.page();
    let sources =
        page.find("Copy as Markdown").into_iter().map(|it| log.whole(it).plain().unwrap());
    assert_eq!(sources.collect::<Vec<_>>(), ["**One** <two>", "Hm", "Three"]);
    assert!(log.unfolded(page.find("bubble")[0]) == prompt);
}
