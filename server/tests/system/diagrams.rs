//! Mermaid, drawn by a process that may die.

use atlas_protocol::{Error, ErrorKind};
use atlas_testkit::*;
use reqwest::Method;
use serde_json::json;

async fn draw(atlas: &Atlas, text: &str) -> Result<String, Error> {
    let request = atlas.client.request(Method::POST, "/api/diagram").json(&json!({"text": text}));
    let response = request.send().await.unwrap();
    match response.status().is_success() {
        true => Ok(response.text().await.unwrap()),
        false => Err(response.json().await.unwrap()),
    }
}

#[tokio::test]
async fn a_diagram_that_is_wrong_or_beyond_bounds_is_refused_and_the_next_is_drawn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let nodes =
        |name: &str| (0..2000).map(|n| format!("{name}{n}")).collect::<Vec<_>>().join(" & ");
    let millions_of_edges = format!("graph TD\n{} --> {}", nodes("a"), nodes("b"));
    for (text, cause) in [
        ("graph TD\nA[open --> B", "line 2"),
        (&"x".repeat(60_000), "too large"),
        (&millions_of_edges, "too large"),
    ] {
        let error = draw(&atlas, text).await.unwrap_err();
        assert!(error.kind == ErrorKind::BadRequest && error.message.contains(cause), "{error:?}");
    }
    let picture = draw(&atlas, "graph TD\nA --> B").await.unwrap();
    assert!(picture.starts_with("data:image/svg+xml;base64,PHN2Zy"), "{picture}");
}
