//! `terminal/*`: commands that the keeper runs for the agent.

use std::fs;

use atlas_protocol::{Note, TurnState::*};
use atlas_testkit::*;
use serde_json::{Value, json};

use crate::real_schema::assert_valid;

on_both_databases!(
    output_is_live_and_a_restart_loses_and_repeats_none,
    stop_kills_this_turns_commands_and_spares_an_earlier_one,
);

fn create(params: Value) -> String {
    format!("call terminal/create {params}\n")
}

fn shell(line: &str) -> String {
    create(json!({"command": "sh", "args": ["-c", line]}))
}

fn then(methods: &[&str]) -> String {
    let call = |method| format!("call terminal/{method} {{\"terminalId\":\"$TERMINAL\"}}\n");
    methods.iter().map(call).collect()
}

pub async fn printed(chat: &Conversation) -> String {
    let text = |note| match note {
        Note::TerminalOutput { text, .. } => Some(text),
        _ => None,
    };
    chat.notes().await.into_iter().filter_map(text).collect()
}

#[tokio::test]
async fn a_command_has_its_folder_and_variables_and_none_of_the_servers() {
    let setup = Setup::new(Store::Sqlite).env("ATLAS_HOST", "secret");
    let atlas = setup.set("agents.scripted.env.OWN", "own").start().await;
    let chat = atlas.conversation().await;
    fs::create_dir(chat.folder.join("below")).unwrap();
    let line = r#"echo "${PWD##*/} $OWN $GIVEN [$ATLAS_HOST] $0"; cat; echo oops >&2; exit 3"#;
    let params = json!({
        "command": "sh", "args": ["-c", line, "a; b"], "cwd": "$CWD/below",
        "env": [{"name": "GIVEN", "value": "given"}],
    });
    let script = create(params) + &then(&["wait_for_exit", "output", "release", "output"]);
    let replies = chat.exchange(&script).await;
    let (exit, output) =
        (json!({"exitCode": 3, "signal": null}), "below own given [] a; b\noops\n");
    assert_eq!(replies[1]["result"], exit);
    assert_eq!(
        replies[2]["result"],
        json!({"output": output, "truncated": false, "exitStatus": exit})
    );
    assert_eq!(replies[4]["error"]["message"], "There is no such terminal.");
    assert_eq!(printed(&chat).await, output);

    for (params, cause) in [
        (json!({"command": "no-such-program", "args": ["x"]}), "No such file"),
        (json!({"command": "true", "cwd": "$CWD/absent"}), "is not a folder"),
        (json!({"command": "true", "args": ["\0"]}), "nul byte"),
        (json!({}), "command"),
    ] {
        let reply = chat.exchange(&create(params)).await.remove(0);
        assert!(reply["error"]["message"].as_str().unwrap().contains(cause), "{reply}");
    }
    assert_valid(&chat).await;
}

#[tokio::test]
async fn output_is_cut_between_characters_and_a_flood_is_bounded_everywhere() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let output = async |params| {
        let script = create(params) + &then(&["wait_for_exit", "output"]);
        chat.exchange(&script).await[2]["result"].take()
    };
    let cut = output(json!({"command": "printf a€€", "outputByteLimit": 5})).await;
    assert_eq!((&cut["output"], &cut["truncated"]), (&json!("€"), &json!(true)));

    let flood = output(json!({"command": "yes some words | head -c 30000000; echo END"})).await;
    let (kept, logged) = (flood["output"].as_str().unwrap(), printed(&chat).await);
    assert!(kept.len() == 1 << 20 && kept.ends_with("END\n"));
    assert!(logged.len() < 5 << 18 && logged.ends_with("END\n") && logged.contains("left out"));
}

#[tokio::test]
async fn kill_and_release_end_the_command_with_its_children_and_a_wait_can_be_withdrawn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let family = |name: &str| shell(&format!("setsid sh -c '{}' & wait", sleeper(name)));
    let wait = then(&["wait_for_exit"]).replace("call", "withdraw");
    let killing = family("one") + &wait + &then(&["kill", "wait_for_exit"]);
    let turn = chat.prompt(&(killing + &family("two") + "gate go\n" + &then(&["release"]))).await;
    let one = chat.process("one").await;
    chat.open("withdraw");
    let two = chat.process("two").await;
    one.ends().await;
    chat.open("go");
    two.ends().await;
    chat.ends(turn, Completed).await;
    let replies = chat.replies(turn).await;
    assert_eq!(replies.len(), 6, "each request has one answer");
    assert_eq!(replies[1]["error"]["code"], -32800);
    assert_eq!(replies[3]["result"], json!({"exitCode": null, "signal": "SIGKILL"}));
}

#[tokio::test]
async fn only_running_commands_count_against_the_limit() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete(&(shell("true") + &then(&["wait_for_exit"]))).await;
    let replies = chat.exchange(&shell("exec sleep 600").repeat(65)).await;
    assert!(replies[..64].iter().all(|reply| reply["result"]["terminalId"].is_string()));
    assert!(replies[64]["error"]["message"].as_str().unwrap().contains("limit is 64"));
}

async fn output_is_live_and_a_restart_loses_and_repeats_none(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let line = "echo >> starts; n=0; until [ -e enough ]; do n=$((n+1)); echo w$n; sleep 0.01; done; echo $n > count";
    let turn = chat.prompt(&format!("terminal {line}")).await;
    for _ in 0..2 {
        let before = printed(&chat).await.len();
        until("more output", async || printed(&chat).await.len() > before).await;
        atlas.restart(Signal::KILL).await;
    }
    atlas.end(Signal::KILL).await;
    chat.open("enough");
    let count = || fs::read_to_string(chat.folder.join("count")).ok()?.trim().parse().ok();
    let count = eventually("the command's end", async || count()).await;
    atlas.start_again().await;
    chat.ends(turn, Completed).await;
    assert_words(&printed(&chat).await, count);
    assert_eq!(fs::read_to_string(chat.folder.join("starts")).unwrap(), "\n");
    assert_eq!(atlas.replies().len(), 3);
}

async fn stop_kills_this_turns_commands_and_spares_an_earlier_one(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let server =
        format!("until [ -e fork ]; do sleep 0.01; done; sh -c '{}' & wait", sleeper("worker"));
    chat.complete(&shell(&server)).await;
    let tool = format!("setsid --fork sh -c '{}'; {}", sleeper("daemon"), sleeper("tool"));
    let turn = chat.prompt(&format!("terminal {tool}")).await;
    let doomed = [chat.process("daemon").await, chat.process("tool").await];
    chat.open("fork");
    let worker = chat.process("worker").await;

    assert_eq!(chat.stop(turn).await, ABORTED);
    assert!(!doomed.iter().any(|process| process.is_alive()));
    assert!(worker.is_alive());
    let frames = chat.frames().await;
    let exit = frames.iter().find(|it| matches!(it.note(), Some(Note::TerminalExited { .. })));
    assert_eq!(exit.unwrap().turn, Some(turn));

    chat.status(|status| status.activity.background.len() == 1).await;
    assert_eq!(chat.stop(None).await, ABORTED);
    assert!(!worker.is_alive());
}
