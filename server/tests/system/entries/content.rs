//! The routes behind an entry's images and the texts that it cuts short.

use atlas_testkit::*;
use reqwest::Method;
use serde_json::json;

/// The address in the last such attribute of the transcript.
async fn address(chat: &Conversation, attribute: &str) -> String {
    let mut viewer = chat.watch().await;
    viewer.shows(attribute).await;
    let html = viewer.html();
    html.rsplit(attribute).next().unwrap().split('"').next().unwrap().to_owned()
}

#[tokio::test]
async fn only_a_raster_image_or_a_sound_is_served_under_its_own_type() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    for (media_type, served, disposition) in [
        ("image/png", "image/png", "inline"),
        ("audio/wav", "audio/wav", "inline"),
        ("image/svg+xml", "application/octet-stream", "attachment"),
        ("text/html", "application/octet-stream", "attachment"),
    ] {
        let content = json!({"type": "image", "mimeType": media_type, "data": "PHN2\nZy8+IQ=="});
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
        chat.complete(&format!("update {update}")).await;
        let path = format!("/api/{}", address(&chat, r#"="/api/"#).await);
        let response = atlas.client.request(Method::GET, &path).send().await.unwrap();
        let header = |name| response.headers()[name].to_str().unwrap();
        assert_eq!([header("content-type"), header("content-disposition")], [served, disposition]);
        assert_eq!(header("x-content-type-options"), "nosniff");
        assert_eq!(response.text().await.unwrap(), "<svg/>!");

        for (range, status, bytes) in
            [("1-3", 206, "svg"), ("5-99", 206, ">!"), ("5-", 206, ">!"), ("9-2", 200, "<svg/>!")]
        {
            let request =
                atlas.client.request(Method::GET, &path).header("range", format!("bytes={range}"));
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), status);
            assert_eq!(response.text().await.unwrap(), bytes);
        }
    }
}

on_both_databases!(a_text_that_was_cut_short_is_read_again_from_the_log);
async fn a_text_that_was_cut_short_is_read_again_from_the_log(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.complete("run seq 9000 | sed 's/^/<i>/'").await;
    let path = address(&chat, r#"class="cut" data-url=""#).await;
    let lines: Vec<_> = (1..=9000).map(|number| format!("<i>{number}")).collect();
    assert!(atlas.client.get(&path).await == lines.join("\n"));
    let part = atlas.client.get(&format!("{path}?from=5&to=9")).await;
    assert_eq!(part, r#"<span data-to="9">&lt;i&gt;2</span>"#);
    for (query, status) in [("from=x", 400), ("from=9&to=5", 404), ("from=99999999", 404)] {
        let response =
            atlas.client.request(Method::GET, &format!("{path}?{query}")).send().await.unwrap();
        assert_eq!(response.status(), status);
    }
}
