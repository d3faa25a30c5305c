//! The file viewer and downloads: what they show, and what they never serve.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    sync::atomic::{AtomicBool, Ordering},
};

use atlas_protocol::{Error, ErrorKind};
use atlas_testkit::*;
use reqwest::{Method, Response};
use rustix::fs::{CWD, Mode, RenameFlags, mkfifoat, renameat_with};
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

const SECRET: &str = "the-secret-words";
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

async fn try_browse(chat: &Conversation, path: &str, line: Option<u32>) -> Result<String, Error> {
    let answer: Value = chat.try_call("browse", json!({"path": path, "line": line})).await?;
    Ok(answer["text"].as_str().unwrap().into())
}

async fn browse(chat: &Conversation, path: &str) -> String {
    try_browse(chat, path, None).await.expect(path)
}

async fn download(chat: &Conversation, path: &str) -> Response {
    let path: String = byte_serialize(path.as_bytes()).collect();
    let address = format!("/api/conversations/{}/file?path={path}", chat.id);
    chat.client.request(Method::GET, &address).send().await.unwrap()
}

fn write(chat: &Conversation, name: &str, content: impl AsRef<[u8]>) {
    let path = chat.folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Neither way in gives it, and both name this cause.
async fn assert_refused(chat: &Conversation, path: &str, cause: &str) {
    let message = try_browse(chat, path, None).await.expect_err(path).message;
    assert!(message.contains(cause), "{path}: {message}");
    let response = download(chat, path).await;
    assert!(response.status().is_client_error(), "{path}");
    assert!(response.text().await.unwrap().contains(cause), "{path}");
}

async fn odd_names_are_listed_shown_and_downloaded(chat: &Conversation) {
    for (name, written) in [
        ("with space.txt", "with space.txt"),
        ("-rf", "-rf"),
        ("it's \"so\" <b>&.txt", "it's &#34;so&#34; &#60;b&#62;&#38;.txt"),
        ("文書 é%20+#?.md", "文書 é%20+#?.md"),
        ("line\r\nbreak", "line&#13;&#10;break"),
    ] {
        let path = format!("a b/{name}");
        write(chat, &path, "one <i>\n");
        let listing = browse(chat, "a b").await;
        assert!(listing.contains(&format!(r#"data-path="a b/{written}""#)), "{listing}");
        assert!(!listing.contains("<b>"));
        let absolute = chat.folder.join(&path);
        for path in [&path, absolute.to_str().unwrap()] {
            assert!(!browse(chat, path).await.contains("<i>"));
            assert!(browse(chat, path).await.contains("one "));
            assert_eq!(download(chat, path).await.text().await.unwrap(), "one <i>\n");
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let large = Vec::from_iter((0..2_500_000).map(|_| rng.u8(..)));
    write(chat, "large.bin", &large);
    assert!(download(chat, "large.bin").await.bytes().await.unwrap() == large);
}

on_both_databases!(files_are_served_by_their_host);
async fn files_are_served_by_their_host(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    odd_names_are_listed_shown_and_downloaded(&chat).await;
    let other = chat.via(&atlas.user("other").await);
    assert_refused(&other, "large.bin", "no such conversation").await;
}

#[tokio::test]
async fn files_are_served_through_an_edge() {
    let cluster = Cluster::start().await;
    let [_, chat, _] = cluster.conversation().await;
    odd_names_are_listed_shown_and_downloaded(&chat).await;
    assert_refused(&chat, "..", "outside the folder").await;
}

#[tokio::test]
async fn each_kind_of_file_is_shown_as_what_it_is() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    assert!(browse(&chat, "").await.contains("This folder is empty."));
    let lines = String::from_iter((1..=12_000).map(|number| format!("line {number}\n")));
    for (name, content, shown) in [
        ("a.rs", "\u{feff}fn a() {}\r\n".as_bytes(), r#"1"><span class="hk">fn</span> "#),
        ("turned.rs", "// \u{202e}a".as_bytes(), "// \u{fffd}a"),
        ("empty", b"", "This file is empty."),
        ("a.out", b"\x7fELF\0\0", "This file is not text."),
        ("picture", PNG, "<img src=\"/api/conversations/"),
        ("gifts.txt", b"GIFTS", "GIFTS\n"),
        ("wide", &[b'x'; 120_000], "x\n<i>100 KB more on this line"),
        ("long", lines.as_bytes(), "Lines 1 to 2000 of 12000"),
    ] {
        write(&chat, name, content);
        let html = browse(&chat, name).await;
        assert!(html.contains(shown) && !html.contains(['\r', '␍']), "{name}: {html:.3000}");
    }
    let html = try_browse(&chat, "long", Some(10_001)).await.unwrap();
    assert!(html.contains(r#"data-number="10001" aria-current="true">line 10001"#));
    assert!(html.contains("Lines 10001 to 12000 of 12000"));

    write(&chat, "huge", [b'x'; 9000]);
    fs::File::options()
        .write(true)
        .open(chat.folder.join("huge"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    assert!(browse(&chat, "huge").await.contains("Only the first 16 MiB are shown."));
    assert_eq!(download(&chat, "huge").await.status(), 413);

    (0..1200).for_each(|number| write(&chat, &format!("many/{number:04}"), ""));
    write(&chat, "many/z/inner", "");
    fs::write(chat.folder.join("many").join(OsStr::from_bytes(b"\xff")), "").unwrap();
    let first = browse(&chat, "many/").await;
    assert!(first.find("many/z").unwrap() < first.find("many/0000").unwrap());
    let last = try_browse(&chat, "many", Some(1001)).await.unwrap();
    assert!(last.contains("Entries 1001 to 1202 of 1202") && last.contains("is not UTF-8"));
    assert_eq!(try_browse(&chat, "absent", None).await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn no_file_is_served_as_active_content() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let svg = br#"<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>"#;
    let saved = ("application/octet-stream", "attachment;");
    for (name, content, (media_type, disposition)) in [
        ("a.html", &b"<!doctype html><script>alert(1)</script>"[..], saved),
        ("a.svg", svg, saved),
        ("a.png", svg, saved),
        ("a.js", b"alert(1)", saved),
        ("a.pdf", b"%PDF-1.7\0", saved),
        ("picture.html", PNG, ("image/png", "inline;")),
    ] {
        write(&chat, name, content);
        let response = download(&chat, name).await;
        let header = |name: &str| response.headers()[name].to_str().unwrap();
        assert_eq!(header("content-type"), media_type);
        assert!(header("content-disposition").starts_with(disposition));
        assert_eq!(header("x-content-type-options"), "nosniff");
        assert!(header("content-security-policy").starts_with("default-src 'none'"));
        assert!(!browse(&chat, name).await.contains("<script"));
    }
}

#[tokio::test]
async fn nothing_outside_the_folder_is_served() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let (folder, secret) = (&chat.folder, atlas.path("project/secret"));
    fs::write(&secret, SECRET).unwrap();
    write(&chat, "inner/own", "own words");
    for (link, to) in [("out", &*secret), ("up", "..".as_ref()), ("in", &folder.join("inner"))] {
        symlink(to, folder.join(link)).unwrap();
    }
    mkfifoat(CWD, folder.join("pipe"), Mode::RWXU).unwrap();

    for path in
        ["../secret", "inner/../../secret", secret.to_str().unwrap(), "out", "up", "up/secret"]
    {
        assert_refused(&chat, path, "outside the folder").await;
    }
    assert_refused(&chat, "pipe", "not a regular file").await;
    assert_refused(&chat, "a\0b", "no NUL").await;
    assert!(browse(&chat, "in/own").await.contains("own words"));
    let listing = browse(&chat, "").await;
    for name in ["out", "up", "pipe"] {
        assert!(listing.contains(&format!(r#"data-path="{name}" disabled"#)), "{listing}");
    }

    fs::rename(folder, atlas.path("moved")).unwrap();
    symlink(atlas.path("project"), folder).unwrap();
    assert_refused(&chat, "secret", "has become a symlink").await;
}

#[tokio::test]
async fn atlas_s_own_files_are_not_served_from_inside_a_project() {
    let setup = Setup::new(Store::Sqlite);
    let root = setup.path("data").parent().unwrap().to_owned();
    let atlas = setup.set("projects", vec![root.to_str().unwrap()]).start().await;
    let chat = Conversation::create(&atlas.client, "scripted", root.clone()).await;
    symlink("data", root.join("alias")).unwrap();
    fs::hard_link(root.join("data/atlas.db"), root.join("twin")).unwrap();
    for path in ["data", "data/atlas.db", "alias/atlas.db", "twin", "config.toml"] {
        assert_refused(&chat, path, "Atlas's own files").await;
    }
    let listing = browse(&chat, "").await;
    assert!(listing.contains(r#"data-path="project""#) && !listing.contains(r#"data-path="data""#));
}

#[tokio::test]
async fn a_folder_that_turns_into_a_symlink_meanwhile_gives_nothing_away() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    fs::write(atlas.path("project/file"), SECRET).unwrap();
    write(&chat, "folder/file", "own words");
    let (folder, link) = (chat.folder.join("folder"), chat.folder.join("link"));
    symlink("..", &link).unwrap();
    static DONE: AtomicBool = AtomicBool::new(false);
    let swapper = std::thread::spawn(move || {
        let swap = || renameat_with(CWD, &folder, CWD, &link, RenameFlags::EXCHANGE).is_ok();
        while !DONE.load(Ordering::Relaxed) && swap() {
            std::hint::spin_loop();
        }
    });
    let (mut served, mut refused) = (0, 0);
    while served < 50 || refused < 50 {
        assert!(!swapper.is_finished(), "a swap failed");
        let response = download(&chat, "folder/file").await;
        *if response.status().is_success() { &mut served } else { &mut refused } += 1;
        assert!(!response.text().await.unwrap().contains(SECRET));
    }
    DONE.store(true, Ordering::Relaxed);
    swapper.join().unwrap();
}

#[tokio::test]
async fn a_download_breaks_off_if_its_file_is_replaced() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    // Far more than the sockets hold.
    let create =
        |name| fs::File::create(chat.folder.join(name)).unwrap().set_len(200 << 20).unwrap();
    create("file");
    let response = download(&chat, "file").await;
    create("next");
    fs::rename(chat.folder.join("next"), chat.folder.join("file")).unwrap();
    assert!(response.bytes().await.is_err());
}

#[tokio::test]
async fn the_file_of_the_units_secrets_is_never_served() {
    let setup = Setup::new(Store::Sqlite);
    let (home, file) = (setup.path(""), ".config/atlas/environment");
    fs::create_dir_all(home.join(".config/atlas")).unwrap();
    fs::write(home.join(file), "ATLAS_METRICS_TOKEN=sesame").unwrap();
    let atlas = setup.set("projects", json!([home])).start().await;
    let chat = Conversation::create(&atlas.client, "scripted", home).await;
    let refusal = chat.try_call::<Value>("browse", json!({"path": file})).await.unwrap_err();
    assert!(refusal.message.contains("Atlas's own files"), "{refusal:?}");
    assert!(include_str!("../../../docs/atlas.service").contains(file));
}
