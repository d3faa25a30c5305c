//! Files that are attached to prompts: storing them, serving them, and giving them to the agent.

use std::fs;

use atlas_protocol::{TurnState::*, *};
use atlas_testkit::{Conversation, *};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

on_both_databases!(
    an_agent_gets_each_file_in_a_form_that_it_takes,
    an_agent_that_takes_nothing_gets_links_to_files_outside_the_project,
    no_upload_is_served_as_active_content,
    uploads_belong_to_their_user_and_conversation,
    attachments_stay_with_a_prompt_that_is_resent_edited_or_withdrawn,
    an_upload_with_an_id_is_stored_once_however_often_it_is_sent,
    past_a_limit_the_refusal_names_it,
    history_steps_back_through_the_prompts_and_skips_repeats,
);

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\xff picture";
const WAV: &[u8] = b"RIFF\0\0\0\0WAVEfmt \xff";

async fn ask(chat: &Conversation, method: Method, file: &Attachment) -> (u16, HeaderMap, Vec<u8>) {
    let response = chat.client.request(method, &file.path(chat.id)).send().await.unwrap();
    (response.status().as_u16(), response.headers().clone(), response.bytes().await.unwrap().into())
}

fn prompt(text: &str, files: &[&Attachment]) -> Value {
    let ids: Vec<_> = files.iter().map(|file| file.id).collect();
    json!({"turn": new_turn(), "text": text, "attachments": ids})
}

async fn send(chat: &Conversation, text: &str, files: &[&Attachment]) -> TurnId {
    chat.call::<Prompted>("prompt", prompt(text, files)).await.turn
}

fn last_blocks(atlas: &Atlas) -> Vec<Value> {
    atlas.calls("session/prompt").pop().unwrap()["prompt"].as_array().unwrap().clone()
}

fn kinds(blocks: &[Value]) -> Vec<&str> {
    blocks.iter().map(|block| block["type"].as_str().unwrap()).collect()
}

fn linked(block: &Value) -> std::path::PathBuf {
    url::Url::parse(block["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap()
}

async fn an_agent_gets_each_file_in_a_form_that_it_takes(store: Store) {
    let offers = ["--offers", "image,audio,embeddedContext"];
    let atlas = Setup::new(store).agent("scripted", &offers).start().await;
    let chat = atlas.conversation().await;
    let huge = [PNG, &vec![0; IMAGE_BYTES as usize]].concat();
    let files = [
        &chat.upload("misnamed.txt", PNG).await,
        &chat.upload("voice", WAV).await,
        &chat.upload("notes.png", "план".as_bytes()).await,
        &chat.upload("paper.pdf", b"%PDF-1.7\n\xff").await,
        &chat.upload("huge.png", &huge).await,
    ];
    chat.ends(send(&chat, "look", &files).await, Completed).await;
    let blocks = last_blocks(&atlas);
    let link = "resource_link";
    assert_eq!(kinds(&blocks), ["text", "image", "audio", link, "resource", link, link]);
    assert_eq!(blocks[1]["mimeType"], "image/png");
    assert_eq!(blocks[1]["data"], BASE64_STANDARD.encode(PNG));
    assert_eq!(blocks[2]["data"], BASE64_STANDARD.encode(WAV));
    assert_eq!(blocks[4]["resource"]["text"], "план");
    assert_eq!(blocks[5]["mimeType"], "application/pdf");
    assert!(fs::read(linked(&blocks[6])).unwrap() == huge);

    let alone = atlas.conversation().await;
    let picture = alone.upload("shot.png", PNG).await;
    alone.ends(send(&alone, "", &[&picture]).await, Completed).await;
    assert_eq!(kinds(&last_blocks(&atlas)), ["image"]);
    assert_eq!(alone.status(|_| true).await.title, "shot.png");
    let started = Note::TurnStarted { prompt: Some(String::new()), attachments: vec![picture] };
    assert!(alone.notes().await.contains(&started));
}

async fn an_agent_that_takes_nothing_gets_links_to_files_outside_the_project(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let given = [("../../a #1 写真.png", PNG), ("same", b"one"), ("same", b"two"), ("empty", b"")];
    let mut files = Vec::new();
    for (name, bytes) in given {
        files.push(chat.upload(name, bytes).await);
    }
    chat.ends(send(&chat, "look", &Vec::from_iter(&files)).await, Completed).await;
    let blocks = last_blocks(&atlas);
    assert_eq!(kinds(&blocks)[1..], ["resource_link"; 4]);
    for (block, (_, bytes)) in blocks[1..].iter().zip(given) {
        assert_eq!(fs::read(linked(block)).unwrap(), bytes);
        assert_eq!(block["name"], linked(block).to_str().unwrap());
    }
    let path = linked(&blocks[1]);
    assert!(path.starts_with(atlas.path("data/attachments")) && path.ends_with("a #1 写真.png"));
    assert_eq!(fs::read_dir(&chat.folder).unwrap().count(), 0);
}

async fn no_upload_is_served_as_active_content(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let svg = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>";
    let download = ("application/octet-stream", "attachment");
    for (name, bytes, (kind, disposition), header) in [
        ("a.html", &b"<html><script>alert(1)</script>"[..], download, "a.html"),
        ("a.png", svg, download, "a.png"),
        ("a.pdf", b"%PDF-1.7", download, "a.pdf"),
        ("é \";\r\nx: y.html", PNG, ("image/png", "inline"), "%C3%A9%20%22%3B__x%3A%20y.html"),
    ] {
        let (_, headers, body) = ask(&chat, Method::GET, &chat.upload(name, bytes).await).await;
        assert_eq!(body, bytes);
        assert_eq!(headers["content-type"], kind);
        assert_eq!(
            headers["content-disposition"],
            format!("{disposition}; filename*=UTF-8''{header}")
        );
        assert_eq!(headers["x-content-type-options"], "nosniff");
    }
}

async fn uploads_belong_to_their_user_and_conversation(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    let (file, other_user) = (chat.upload("a", PNG).await, chat.via(&atlas.user("other").await));
    assert_eq!(other_user.try_upload("b", PNG).await.status(), 404);
    assert_eq!(ask(&other_user, Method::DELETE, &file).await.0, 404);
    for wrong in [&other_user, &other] {
        assert_eq!(ask(wrong, Method::GET, &file).await.0, 404);
    }
    let refusal = other.try_call::<Prompted>("prompt", prompt("a", &[&file])).await.unwrap_err();
    assert!(refusal.message.contains("Attachment 1 is not stored"), "{refusal}");
    assert_eq!(other.report().await.turns, []);

    assert_eq!(ask(&chat, Method::GET, &file).await.0, 200);
    assert_eq!(ask(&chat, Method::DELETE, &file).await.0, 204);
    assert_eq!(ask(&chat, Method::GET, &file).await.0, 404);
}

async fn attachments_stay_with_a_prompt_that_is_resent_edited_or_withdrawn(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (one, two) = (chat.upload("one", b"1").await, chat.upload("two", b"2").await);
    let both = vec![one.clone(), two.clone()];
    let stored = async |turn| chat.call::<Message>("prompt_text", json!({"turn": turn})).await;
    chat.hold("", "").await;

    let body = prompt("tpyo", &[&one, &two]);
    chat.call::<Prompted>("prompt", body.clone()).await;
    let turn = chat.call::<Prompted>("prompt", body).await.turn;
    assert_eq!(chat.status(|status| !status.queue.is_empty()).await.queue[0].attachments, both);
    assert!(chat.accepts("edit_prompt", json!({"turn": turn, "text": ""})).await);
    assert_eq!(stored(turn).await, Message { text: String::new(), attachments: both.clone() });
    let emptied = json!({"turn": turn, "text": "", "attachments": []});
    assert!(chat.try_call::<Accepted>("edit_prompt", emptied).await.is_err());
    let fewer = json!({"turn": turn, "text": "typo", "attachments": [two.id]});
    assert!(chat.accepts("edit_prompt", fewer).await);

    let withdrawn = send(&chat, "never", &[&one]).await;
    assert!(chat.accepts("withdraw", json!({"turn": withdrawn})).await);
    assert_eq!(stored(withdrawn).await.attachments, both[..1]);
    let overtaken = prompt("late", &[&one]);
    let late: TurnId = serde_json::from_value(overtaken["turn"].clone()).unwrap();
    chat.stop(late).await;
    chat.call::<Prompted>("prompt", overtaken).await;
    assert_eq!(stored(late).await.attachments, both[..1]);

    ask(&chat, Method::DELETE, &two).await;
    chat.open("go");
    chat.ends(turn, Completed).await;
    let blocks = last_blocks(&atlas);
    assert_eq!((blocks.len(), fs::read(linked(&blocks[1])).unwrap()), (2, b"2".into()));
}

async fn past_a_limit_the_refusal_names_it(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let largest = vec![0xff; ATTACHMENT_BYTES as usize];
    let file = chat.upload("largest", &largest).await;
    assert!(ask(&chat, Method::GET, &file).await.2 == largest);
    let many = prompt("", &[&file; ATTACHMENTS + 1]);
    let refusal = chat.try_call::<Prompted>("prompt", many).await.unwrap_err();
    assert_eq!(refusal.message, "A prompt may have 10 attachments.");

    let over = ATTACHMENT_BYTES + 1;
    let announced = format!("content-length: {over}\r\n\r\n").into_bytes();
    let chunked = format!("transfer-encoding: chunked\r\n\r\n{over:x}\r\n").into_bytes();
    for rest in [announced, [&chunked[..], &largest, b"!"].concat()] {
        let address = atlas.client.url().replace("http://", "");
        let mut socket = tokio::net::TcpStream::connect(&address).await.unwrap();
        let (id, token) = (chat.id, &atlas.client.token);
        let head = format!(
            "POST /api/conversations/{id}/attachments?name=film HTTP/1.1\r\nhost: {address}\r\n\
             authorization: Bearer {token}\r\nconnection: close\r\n"
        );
        socket.write_all(&[head.as_bytes(), &rest].concat()).await.unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("20 MiB"), "{answer}");
    }
}

async fn history_steps_back_through_the_prompts_and_skips_repeats(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let file = chat.upload("a", b"a").await;
    atlas.conversation().await.prompt("elsewhere").await;
    for (text, files) in [("first", &[][..]), ("again", &[&file]), ("again", &[]), ("again", &[])] {
        send(&chat, text, files).await;
    }
    let (mut seen, mut before) = (Vec::new(), None);
    while let Some(Earlier { number, message }) =
        chat.call("earlier_prompt", json!({"before": before})).await
    {
        seen.push((message.text, message.attachments.len()));
        before = Some(number);
    }
    assert_eq!(seen, [("again".into(), 0), ("again".into(), 1), ("first".into(), 0)]);
}

#[tokio::test]
async fn one_edge_takes_a_file_another_serves_it_and_the_host_links_it() {
    let cluster = Cluster::start().await;
    let [_, b, c] = cluster.conversation().await;
    let file = b.upload("shot.png", PNG).await;
    assert_eq!(ask(&c, Method::GET, &file).await.2, PNG);
    c.ends(send(&c, "look", &[&file]).await, Completed).await;
    assert_eq!(fs::read(linked(&last_blocks(&cluster.a)[1])).unwrap(), PNG);
}

#[tokio::test]
async fn stop_works_while_the_host_cannot_get_a_prompts_files() {
    let atlas = Atlas::start(Store::Postgres).await;
    let (chat, database) = (atlas.conversation().await, atlas.database.clone().unwrap());
    let file = chat.upload("a", PNG).await;
    database.query("ALTER TABLE attachment_bytes RENAME TO away");
    let turn = send(&chat, "never", &[&file]).await;
    chat.status(|status| status.running() == Some(turn)).await;
    assert_eq!(chat.stop(turn).await.outcome, StopOutcome::Aborted);
    chat.complete("next").await;
    assert_eq!(atlas.prompts(), ["next"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_put_on_the_host_fails_the_turn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    fs::write(atlas.path("data/attachments"), "in the way").unwrap();
    let turn = send(&chat, "look", &[&chat.upload("shot.png", PNG).await]).await;
    assert!(chat.fails(turn).await.contains("shot.png could not be put on the host"));
    assert!(atlas.prompts().is_empty());
}

#[tokio::test]
async fn old_unsent_uploads_and_the_files_of_deleted_conversations_are_cleared_away() {
    let mut atlas = Atlas::start(Store::Postgres).await;
    let (chat, database) = (atlas.conversation().await, atlas.database.clone().unwrap());
    let (sent, old) = (chat.upload("sent", b"1").await, chat.upload("old", b"2").await);
    chat.ends(send(&chat, "look", &[&sent]).await, Completed).await;
    database.query("UPDATE attachments SET unsent_since = unsent_since - 8::bigint * 86400000");
    let recent = chat.upload("recent", b"3").await;
    let orphan = atlas.path(&format!("data/attachments/{}", new_turn()));
    fs::create_dir(&orphan).unwrap();

    atlas.restart(Signal::INT).await;
    until("the orphan's removal", async || !orphan.exists()).await;
    for (file, status) in [(&sent, 200), (&old, 404), (&recent, 200)] {
        assert_eq!(ask(&chat, Method::GET, file).await.0, status, "{}", file.name);
    }
    assert_eq!(database.query("SELECT COUNT(*) FROM attachment_bytes").trim(), "2");
    assert!(linked(&last_blocks(&atlas)[1]).exists());
}

async fn an_upload_with_an_id_is_stored_once_however_often_it_is_sent(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, id) = (atlas.conversation().await, AttachmentId(new_turn().0));
    let upload = async |bytes: &'static [u8]| -> Attachment {
        let path = format!("/api/conversations/{}/attachments?name=a&id={id}", chat.id);
        let response = chat.client.request(Method::POST, &path).body(bytes).send().await;
        response.unwrap().json().await.unwrap()
    };
    let (first, racing) = tokio::join!(upload(PNG), upload(PNG));
    assert_eq!([&racing, &upload(WAV).await], [&first; 2]);
    assert_eq!((first.id, ask(&chat, Method::GET, &first).await.2), (id, PNG.to_vec()));
}
