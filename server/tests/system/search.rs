//! Search: what is found, on both databases alike, and how the index keeps up.

use atlas_protocol::{ConversationId, ErrorKind, Found, Hit, HitKind, TurnState};
use atlas_testkit::*;
use serde_json::{Value, json};

async fn ask(client: &Client, body: Value) -> Found {
    let found: Found = client.call("search", body).await;
    assert!(!found.indexing);
    found
}

async fn hits(client: &Client, query: &str) -> Vec<Hit> {
    ask(client, json!({"query": query})).await.hits
}

/// Each hit's kind, and its snippet with `|` around the matches.
async fn shown(client: &Client, query: &str) -> Vec<String> {
    let show = |hit: Hit| format!("{}: {}", hit.kind.name(), hit.snippet.join("|"));
    hits(client, query).await.into_iter().map(show).collect()
}

/// A script that says this, and does not hold its words itself.
fn spell(text: &str) -> String {
    let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    let content = format!(r#"{{"type":"text","text":"{escaped}"}}"#);
    format!(r#"update {{"sessionUpdate":"agent_message_chunk","content":{content}}}"#)
}

fn sql(atlas: &Atlas, statement: &str) -> String {
    atlas.database.as_ref().expect("Postgres").query(statement)
}

on_both_databases!(words_identifiers_paths_and_any_script_are_found);
async fn words_identifiers_paths_and_any_script_are_found(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let text = "parseHttpHeader in engine/src/wire_format.rs:12, on GitHub. Le Café der Straße. \
                这是全文检索功能。データベース 한국어를 ภาษาไทย Привет ✅ a\0b";
    chat.complete(&format!("think .\n{}", spell(text))).await;

    for (query, marked) in [
        ("parseHttpHeader", "parseHttpHeader"),
        ("parsehttpheader ", "parseHttpHeader"),
        ("http ", "Http"),
        ("HttpHeader ", "HttpHeader"),
        ("parse_http", "parseHttp"),
        ("pars", "parseHttpHeader"),
        ("github", "GitHub"),
        ("wire_format", "wire_format"),
        ("format ", "format"),
        ("src/wire_fo", "src/wire_format"),
        ("engine/src/wire_format.rs:12", "engine/src/wire_format.rs:12"),
        ("CAFE", "Café"),
        ("strasse", "Straße"),
        ("“café der”", "Café der"),
        ("全文检索", "全文检索"),
        ("检", "检"),
        ("能", "能"),
        ("ﾃﾞｰﾀ", "データ"),
        ("한국어", "한국어"),
        ("ไทย", "ไทย"),
        ("привет", "Привет"),
        ("✅", "✅"),
    ] {
        let found = hits(&atlas.client, query).await;
        let [hit] = &found[..] else { panic!("{query}: {found:?}") };
        assert_eq!((hit.conversation, hit.kind), (chat.id, HitKind::Message));
        assert_eq!(hit.snippet[1], marked, "{query}");
    }
    for query in ["pars ", "pars github", "src/format", "\"der café\"", "全检", "github absent"]
    {
        assert_eq!(hits(&atlas.client, query).await, [], "{query}");
    }
}

on_both_databases!(any_text_is_a_query);
async fn any_text_is_a_query(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let long = "x".repeat(5000);
    chat.complete(&spell(&format!("near this or not that and {long}"))).await;
    let many = "this ".repeat(50_000);
    for query in ["NEAR(this", "this OR not", "NOT that", "-this", "\"this", "^this*", "this\0that"]
        .into_iter()
        .chain(["'this':* & !that", "{this}: that\\", "this #", &long, &many])
    {
        assert_eq!(hits(&atlas.client, query).await.len(), 1, "{query:.30}");
    }
    for query in ["", " ", "\"", "\"\"", "*", "\0", "·", "&|!()<->", "'; DROP TABLE passages; --"]
    {
        assert_eq!(hits(&atlas.client, query).await, [], "{query}");
    }
    let wrong = atlas.client.try_call::<Found>("search", json!({"query": "a", "page": "x"})).await;
    assert!(wrong.unwrap_err().message.contains("`page`"));
}

on_both_databases!(each_kind_of_entry_is_found_at_its_frame);
async fn each_kind_of_entry_is_found_at_its_frame(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, client) = (atlas.conversation().await, &atlas.client);
    let plan =
        r#"{"sessionUpdate":"plan","entries":[{"content":"\u006darmot","status":"pending"}]}"#;
    let diff = r#"{"sessionUpdate":"tool_call","toolCallId":"e","title":"Edit","content":[{"type":"diff","path":"/src/\u0079ak.rs","newText":"let \u0067nu;"}]}"#;
    chat.complete(&format!(
        "aardvark\nthink bad\nthink ger\nsay zeb\nsay ra\nrun printf '\\033[31m%s%s' ot ter\n\
         terminal printf %s%s ib ex\nupdate {plan}\nupdate {diff}"
    ))
    .await;
    chat.call::<Value>("rename", json!({"title": "Walrus notes"})).await;

    assert_eq!(shown(client, "zebra").await, ["message: |zebra|"]);
    assert_eq!(shown(client, "badger").await, ["thought: |badger|"]);
    assert_eq!(shown(client, "marmot").await, ["plan: |marmot|"]);
    assert_eq!(shown(client, "yak.rs gnu").await, ["tool: Edit /src/|yak.rs| let |gnu|;"]);
    assert_eq!(shown(client, "walrus").await, ["title: |Walrus| notes"]);
    let kinds = async |query| Vec::from_iter(hits(client, query).await.iter().map(|hit| hit.kind));
    assert_eq!(kinds("printf otter").await, [HitKind::Tool]);
    assert_eq!(kinds("ibex").await, [HitKind::Tool]);
    assert_eq!(kinds("aardvark").await, [HitKind::Message, HitKind::Prompt]);

    let page = client.get(&format!("/c/{}", chat.id)).await;
    for word in ["zebra", "badger", "otter", "marmot"] {
        let id = format!(r#" id="e{}""#, hits(client, word).await[0].seq);
        let entry = page.split_once(&id).expect(word).1.split(r#" id="e"#).next().unwrap();
        assert!(entry.contains(word), "{word} in {entry}");
    }

    chat.call::<Value>("rename", json!({"title": "Narwhal"})).await;
    assert_eq!((kinds("walrus").await, kinds("narwhal").await), (vec![], vec![HitKind::Title]));
}

on_both_databases!(a_running_turn_is_found_once_as_it_grows_and_after_a_crash);
async fn a_running_turn_is_found_once_as_it_grows_and_after_a_crash(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let script =
        "words 5000\nsay  zeb\ngate one\nsay ra\nwords 5000\ngate two\nsay  ot\nsay ter\nexit 1";
    let turn = chat.prompt(script).await;
    chat.shows("w5000  zeb").await;
    assert_eq!(hits(&atlas.client, "w5000 zeb ").await.len(), 1);

    chat.open("one");
    chat.shows("w10000").await;
    assert_eq!(hits(&atlas.client, "w5000 zeb ").await, []);
    assert_eq!(hits(&atlas.client, "zebraw5001").await.len(), 1);

    atlas.restart(Signal::KILL).await;
    chat.open("two");
    chat.ends(turn, TurnState::Failed).await;
    // Each word is one hit, and no cut between two passages hides a phrase.
    let phrases = (2..9990).step_by(29).filter(|first| !(4970..5002).contains(first));
    let phrase = |first| String::from_iter((first..10_000).take(30).map(|n| format!("w{n}/")));
    for query in phrases.map(phrase).chain(["w1 ".into(), "otter".into()]) {
        assert_eq!(hits(&atlas.client, &query).await.len(), 1, "{query}");
    }
}

on_both_databases!(hits_are_grouped_and_paged_without_loss);
async fn hits_are_grouped_and_paged_without_loss(store: Store) {
    let atlas = Atlas::start(store).await;
    let (old, chatty) = (atlas.conversation().await, atlas.conversation().await);
    old.complete("say com\nsay mon").await;
    assert_eq!(hits(&atlas.client, "common").await.len(), 1);
    chatty.complete(&"say com\nsay mon\nthink .\n".repeat(2100)).await;

    let first = ask(&atlas.client, json!({"query": "common"})).await;
    let of = |found: &Found| Vec::from_iter(found.hits.iter().map(|it| (it.conversation, it.more)));
    let group = [(chatty.id, false), (chatty.id, false), (chatty.id, true)];
    assert_eq!(of(&first), group);
    let second = ask(&atlas.client, json!({"query": "common", "page": first.next})).await;
    assert_eq!(of(&second), [&group[..], &[(old.id, false)]].concat());
    assert_eq!(second.next, None);

    let (mut frames, mut page) = (Vec::new(), None);
    loop {
        let body = json!({"query": "comm", "conversation": chatty.id, "page": page});
        let found = ask(&atlas.client, body).await;
        frames.extend(found.hits.iter().map(|hit| hit.seq));
        let Some(next) = found.next else { break };
        page = Some(next);
    }
    assert_eq!(frames.len(), 2100);
    assert!(frames.is_sorted_by(|later, earlier| later > earlier));
}

on_both_databases!(only_the_owner_finds_it_until_it_is_deleted);
async fn only_the_owner_finds_it_until_it_is_deleted(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, other) = (atlas.conversation().await, atlas.user("other").await);
    // More matches than a page is made of, so that even `next` would give them away.
    chat.complete(&"say zeb\nsay ra\nthink .\n".repeat(2000)).await;
    chat.call::<Value>("archive", json!({"archived": true})).await;
    assert!(hits(&atlas.client, "zebra").await[0].archived);

    assert_eq!(ask(&other, json!({"query": "zebra"})).await, Found::default());
    let within = chat.via(&other).try_call::<Found>("search", json!({"query": "zebra"})).await;
    assert_eq!(within.unwrap_err().kind, ErrorKind::NotFound);

    chat.call::<Value>("delete", json!({})).await;
    assert_eq!(ask(&atlas.client, json!({"query": "zebra"})).await, Found::default());
}

#[tokio::test]
async fn instances_that_index_at_once_store_each_passage_once() {
    let cluster = Cluster::start().await;
    let [chat, ..] = cluster.conversation().await;
    for round in 1..=3 {
        chat.complete(&"say zeb\nsay ra\nthink .\n".repeat(300)).await;
        let clients = [&cluster.a.client, &cluster.b.client, &cluster.c.client];
        let found = futures::future::join_all(clients.map(|client| hits(client, "zebra"))).await;
        assert!(found.iter().all(|hits| hits.len() == 3 && *hits == found[0]), "{found:?}");
        let stored = cluster.database.query("SELECT COUNT(*) FROM passages WHERE kind = 'message'");
        assert_eq!(stored, (round * 300).to_string());
    }
}

#[tokio::test]
async fn the_index_is_built_unasked_and_rebuilt_for_a_new_version() {
    let mut atlas = Atlas::start(Store::Postgres).await;
    let chat = atlas.conversation().await;
    chat.complete("say zeb\nsay ra").await;
    let indexed = "SELECT conversation_id FROM passages WHERE words = 'zebra'";
    let is_indexed = |atlas: &Atlas| sql(atlas, indexed).parse::<ConversationId>() == Ok(chat.id);
    until("the turn to be indexed", async || is_indexed(&atlas)).await;

    for outdate in ["UPDATE search_progress SET indexer = 1", "DELETE FROM search_progress"] {
        atlas.end(Signal::INT).await;
        sql(
            &atlas,
            &format!("{outdate}; DELETE FROM search_due; UPDATE passages SET words = 'old'"),
        );
        atlas.start_again().await;
        assert_eq!(shown(&atlas.client, "zebra").await, ["message: |zebra|"]);
        assert_eq!(sql(&atlas, "SELECT COUNT(*) FROM passages WHERE words = 'old'"), "0");
    }
}

on_both_databases!(errors_and_warnings_are_found_but_plain_notices_are_not);
async fn errors_and_warnings_are_found_but_plain_notices_are_not(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, client) = (atlas.conversation().await, &atlas.client);
    let cause = "Over the quota";
    let failing = chat.prompt(&format!("{}\nfail -32603 {cause}", spell(cause))).await;
    chat.ends(failing, TurnState::Failed).await;
    // The answer that only repeats the cause is not shown, so it is not found.
    let found = hits(client, "quota").await;
    assert_eq!(Vec::from_iter(found.iter().map(|hit| hit.kind)), [HitKind::Error, HitKind::Prompt]);
    assert_has(
        &client.get(&format!("/c/{}", chat.id)).await,
        &[&format!("id=\"e{}\"", found[0].seq)],
    );

    chat.complete("end max_tokens").await;
    assert_eq!(
        shown(client, "reached").await,
        ["error: Cut off The model |reached| its token limit."]
    );
    let stopped = chat.prompt("ask").await;
    chat.permission().await;
    chat.call::<Value>("stop", json!({})).await;
    chat.ends(stopped, TurnState::Stopped).await;
    assert_eq!(hits(client, "stopped").await, []);
}
