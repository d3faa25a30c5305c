//! Background work is listed, read and ended piece by piece.

use std::time::{Duration, UNIX_EPOCH};

use atlas_protocol::{
    ErrorKind, SlotHolder, StopOutcome, Task, TaskEnded, TaskKind, TaskView, TurnState::*,
};
use atlas_testkit::*;
use serde_json::{Value, json};

use crate::real_agents::{Real, appending};

on_both_databases!(
    one_of_two_processes_is_ended_during_a_turn,
    ending_what_holds_a_slot_lets_a_waiting_prompt_run,
);

async fn listed(chat: &Conversation, count: usize) -> Vec<Task> {
    let tasks = async || Some(chat.report().await.tasks).filter(|tasks| tasks.len() == count);
    eventually(&format!("{count} tasks"), tasks).await
}

async fn end(chat: &Conversation, task: &str) -> StopOutcome {
    chat.call::<TaskEnded>("end_task", json!({"task": task})).await.outcome
}

/// Waits until the task's output has this text.
async fn prints(chat: &Conversation, task: &str, text: &str) -> TaskView {
    let read = async || chat.call::<TaskView>("task_output", json!({"task": task})).await;
    eventually(text, async || Some(read().await).filter(|view| view.html.contains(text))).await
}

async fn one_of_two_processes_is_ended_during_a_turn(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.complete(&format!("detach {}\ndaemon {}", sleeper("first"), sleeper("second"))).await;
    let (first, second) = tokio::join!(chat.process("first"), chat.process("second"));
    let id = |process: &Process| format!("process-{}", process.pid);
    until("both to be listed", async || {
        let tasks = chat.report().await.tasks;
        tasks.len() == 2 && [&first, &second].iter().all(|it| tasks.iter().any(|t| t.id == id(it)))
    })
    .await;
    let (turn, agent) = chat.hold(&format!("detach {}", sleeper("tool")), "").await;
    let tool = chat.process("tool").await;

    assert_eq!(end(&chat, &id(&first)).await, StopOutcome::Aborted);
    assert!(!first.is_alive() && second.is_alive() && tool.is_alive());
    assert_eq!(
        chat.report().await.tasks.iter().map(|it| &*it.id).collect::<Vec<_>>(),
        [id(&second)]
    );
    for gone in [id(&first), id(&agent), "nonsense".into()] {
        assert_eq!(end(&chat, &gone).await, StopOutcome::NotFound);
    }
    for unreadable in [&*id(&second), "command-0", "command-99999", "command-"] {
        let refusal = chat.try_call::<Value>("task_output", json!({"task": unreadable})).await;
        assert_eq!(refusal.unwrap_err().kind, ErrorKind::NotFound);
    }
    chat.open("go");
    chat.ends(turn, Completed).await;
}

async fn ending_what_holds_a_slot_lets_a_waiting_prompt_run(store: Store) {
    let atlas = Setup::new(store).set("max_agents", 3).start().await;
    let (holder, busy) = (atlas.conversation().await, atlas.conversation().await);
    let other_user = atlas.user("other").await;
    let foreign = Conversation::create(&other_user, "scripted", atlas.path("project")).await;
    for chat in [&holder, &busy, &foreign] {
        chat.complete("detach exec sleep 600").await;
        listed(chat, 1).await;
    }
    busy.hold("", "").await;
    let waiting = atlas.conversation().await;
    let turn = waiting.prompt("hello").await;

    let holders: Vec<SlotHolder> = waiting.call("slot_holders", json!({})).await;
    let [SlotHolder { id, tasks, .. }] = &holders[..] else { panic!("{holders:?}") };
    assert_eq!((*id, waiting.state(turn).await), (holder.id, Queued));
    assert_eq!(end(&holder, &tasks[0].id).await, StopOutcome::Aborted);
    waiting.ends(turn, Completed).await;
}

#[tokio::test]
async fn claudes_command_is_listed_as_written_read_after_its_turn_and_ended_alone() {
    let real = Real::start("claude", |setup| setup).await;
    let chat = &real.conversation;
    real.start_dev_server().await;
    let command = format!(
        "until [ -e go ]; do sleep 0.05; done; echo ready-$((6 * 7)); {}",
        appending("job")
    );
    real.finish(&format!("CALL Bash {}", json!({"command": command, "run_in_background": true})))
        .await;
    let tasks = listed(chat, 2).await;
    let job = tasks.iter().find(|task| task.kind == TaskKind::Command).unwrap();
    assert_eq!((&job.label, job.can_end), (&command, true));

    chat.open("go");
    prints(chat, &job.id, "ready-42").await;
    real.grows("job").await;
    assert_eq!(end(chat, &job.id).await, StopOutcome::Aborted);
    until("the job's end", async || {
        let size = real.size("job");
        real.grows("server").await;
        real.size("job") == size
    })
    .await;
    assert_eq!(listed(chat, 1).await[0].kind, TaskKind::Process);
    until("a reading that nothing follows", async || {
        let after = prints(chat, &job.id, "ready-42").await.seq;
        chat.call::<Value>("task_output", json!({"task": job.id, "after": after})).await.is_null()
    })
    .await;
}

#[tokio::test]
async fn claudes_wake_up_is_listed_with_its_time() {
    let real = Real::start("claude", |setup| setup).await;
    let chat = &real.conversation;
    let call = json!({"delaySeconds": 1800, "reason": "Look at the build", "prompt": "Look again"});
    let before = UNIX_EPOCH.elapsed().unwrap();
    chat.complete(&format!("CALL ScheduleWakeup {call}")).await;
    let task = listed(chat, 1).await.remove(0);
    assert_eq!((task.kind, task.can_end), (TaskKind::WakeUp, false));
    // Claude rounds the time up to a whole minute.
    let delay = Duration::from_secs(1799)..Duration::from_secs(1862);
    let due = Duration::from_millis(task.due_at.unwrap() as u64);
    let latest = UNIX_EPOCH.elapsed().unwrap() + delay.end;
    assert!((before + delay.start..latest).contains(&due), "{task:?}");
    assert_has(&chat.refusal("end_task", json!({"task": task.id})).await, &["`end_prompt`"]);
    assert_has(&task.end_prompt.unwrap(), &["ScheduleWakeup"]);
}
