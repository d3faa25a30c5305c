//! Elicitations: a form or a link gets one answer, and only one that fits.

use atlas_protocol::{Accepted, ErrorKind, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::{Value, json};

use crate::real_schema::assert_valid;

on_both_databases!(
    a_form_outlives_a_restart_and_takes_one_answer,
    stop_a_runs_end_and_the_agent_itself_each_withdraw_a_request,
);

const FILLED: [(&str, &str); 2] = [("name", "Ada"), ("size", "l")];

async fn a_form_outlives_a_restart_and_takes_one_answer(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("form").await;
    let request = chat.permission().await;
    let size = request.form.unwrap().fields.into_iter().find(|it| it.name == "size").unwrap();
    assert!(size.required && size.choices == ["s", "l"]);
    atlas.restart(Signal::KILL).await;
    chat.watch().await.until(|viewer| viewer.list.conversations[0].asking).await;

    let other_user = chat.via(&atlas.user("other").await);
    let refused = other_user.answer_form(request.id, "accept", &FILLED).await.unwrap_err();
    assert_eq!(refused.kind, ErrorKind::NotFound);
    let as_option = json!({"request": request.id, "option": "yes"});
    let refused = chat.try_call::<Accepted>("answer", as_option).await.unwrap_err();
    assert!(refused.message.contains("answer_form"), "{refused}");

    let more = [
        ("name", "A \0 \"é\""),
        ("size", "s"),
        ("count", ""),
        ("colours", "red"),
        ("colours", "blue"),
    ];
    let answers = join_all([(); 4].map(|()| chat.answer_form(request.id, "accept", &more))).await;
    assert_eq!(answers.into_iter().filter(|it| *it.as_ref().unwrap()).count(), 1);
    chat.ends(turn, Completed).await;
    let content =
        json!({"name": "A \0 \"é\"", "size": "s", "urgent": false, "colours": ["red", "blue"]});
    let results: Vec<_> = atlas.replies().iter().map(|it| it["result"].clone()).collect();
    assert_eq!(results, [json!({"action": "accept", "content": content})]);
    assert_valid(&chat).await;
}

#[tokio::test]
async fn a_wrong_value_is_refused_with_its_fields_name_and_the_form_stays_open() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let format = |format: &str| json!({"type": "string", "format": format});
    let list = json!({"type": "array", "minItems": 1, "maxItems": 1, "items": {"anyOf": [{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]}});
    let cases: [(Value, &[&[&str]], &str, Value); 10] = [
        (
            json!({"type": "string", "minLength": 2, "maxLength": 3}),
            &[&[], &[""], &["é"], &["abcd"], &["ab", "cd"]],
            "ééé",
            json!("ééé"),
        ),
        (json!({"type": "string", "pattern": "^[a-z]+$"}), &[&["A"]], "a", json!("a")),
        (format("email"), &[&["ada"], &["a b@c"], &["a@"]], "a@b.c", json!("a@b.c")),
        (format("uri"), &[&["example"]], "urn:a:b", json!("urn:a:b")),
        (format("date"), &[&["2030-02-30"]], "2030-02-28", json!("2030-02-28")),
        (
            format("date-time"),
            &[&["2030-01-01T09:30"]],
            "2030-01-01T09:30:00Z",
            json!("2030-01-01T09:30:00Z"),
        ),
        (
            json!({"type": "integer", "minimum": 1, "maximum": 9}),
            &[&["0"], &["10"], &["1.5"]],
            "9",
            json!(9),
        ),
        (
            json!({"type": "number", "maximum": 1}),
            &[&["NaN"], &["1e999"], &["1.1"]],
            ".5",
            json!(0.5),
        ),
        (json!({"type": "boolean"}), &[&["on"]], "true", json!(true)),
        (list, &[&[], &["c"], &["a", "b"]], "b", json!(["b"])),
    ];
    for (mut field, wrong, right, value) in cases {
        field["title"] = "The field".into();
        let schema =
            json!({"properties": {"it": field, "odd": {"type": "_new"}}, "required": ["it"]});
        let turn = chat.prompt(&format!("form {schema}")).await;
        let request = chat.permission().await.id;
        for texts in wrong {
            let fields: Vec<_> = texts.iter().map(|text| ("it", *text)).collect();
            let error = chat.answer_form(request, "accept", &fields).await.unwrap_err();
            assert!(
                error.kind == ErrorKind::BadRequest && error.message.starts_with("“The field” "),
                "{error}"
            );
        }
        let unknown = chat.answer_form(request, "accept", &[("other", "")]).await.unwrap_err();
        assert!(unknown.message.contains("\"other\""), "{unknown}");
        assert_eq!(chat.answer_form(request, "accept", &[("it", right)]).await, Ok(true));
        chat.ends(turn, Completed).await;
        assert_eq!(chat.replies(turn).await[0]["result"]["content"], json!({"it": value}));
    }
}

#[tokio::test]
async fn only_a_web_address_is_offered_as_a_link_and_only_a_form_that_can_be_shown() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let script = [
        "link javascript:void(0)",
        "link file:///a",
        r#"form {"properties":{"a":{"type":"object"}},"required":["a"]}"#,
        r#"call elicitation/create {"mode":"_other","message":""}"#,
    ];
    assert_eq!(chat.complete(&script.join("\n")).await, ["error: -32602"; 4].join("\n\n"));
    for action in ["accept", "decline", "cancel"] {
        let turn = chat.prompt("link https://example.com/in").await;
        let request = chat.permission().await;
        assert_eq!(request.form.unwrap().url.unwrap(), "https://example.com/in");
        assert_eq!(chat.answer_form(request.id, action, &[]).await, Ok(true));
        chat.ends(turn, Completed).await;
        assert_eq!(chat.replies(turn).await[0]["result"], json!({"action": action}));
    }
    assert_valid(&chat).await;
}

async fn stop_a_runs_end_and_the_agent_itself_each_withdraw_a_request(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let is_closed = async |request| {
        assert_eq!(chat.report().await.permissions, []);
        assert_eq!(chat.answer_form(request, "accept", &FILLED).await, Ok(false));
    };
    let turn = chat.prompt("touch agent\nform").await;
    let request = chat.permission().await.id;
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert_eq!(chat.replies(turn).await[0]["result"], json!({"action": "cancel"}));
    is_closed(request).await;

    for call in [
        r#"elicitation/create {"mode":"form","message":"?","requestedSchema":{}}"#,
        r#"session/request_permission {"options":[{"optionId":"yes"}]}"#,
    ] {
        let turn = chat.prompt(&format!("withdraw {call}\nrun rm withdraw")).await;
        let request = chat.permission().await.id;
        chat.open("withdraw");
        chat.ends(turn, Completed).await;
        assert_eq!(chat.said(turn).await, "error: -32800");
        is_closed(request).await;
    }

    let turn = chat.prompt("form").await;
    let request = chat.permission().await.id;
    chat.process("agent").await.signal(Signal::KILL);
    chat.ends(turn, Failed).await;
    is_closed(request).await;
}

#[tokio::test]
async fn a_login_by_a_link_is_answered_through_an_edge_before_the_session_opens() {
    let flags = ["--needs-login", "--before", "authenticate", "link https://example.com/in"];
    let cluster = Cluster::start_with(|setup| {
        setup.agent("scripted", &flags).set("agents.scripted.auth_method", "login")
    });
    let cluster = cluster.await;
    let [_, b, c] = cluster.conversation().await;
    let turn = b.prompt("say in").await;
    assert_eq!(c.answer_form(c.permission().await.id, "accept", &[]).await, Ok(true));
    b.ends(turn, Completed).await;
    assert_eq!(cluster.a.calls("authenticate"), [json!({"methodId": "login"})]);
    assert_valid(&b).await;
}
