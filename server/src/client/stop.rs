//! `atlas stop`, and the words for what a Stop answers.

use anyhow::Result;
use atlas_protocol::{ConversationId, ErrorKind, StopOutcome, Stopped, TurnId};
use futures::future::join_all;
use serde_json::json;

use super::{
    Client, Exit, list,
    terminal::{inert, print, say},
};

/// Stops each conversation, and gives the highest exit. A wrong name holds up no other Stop.
pub async fn run(client: &Client, names: &[String]) -> Result<Exit> {
    let stops = names
        .iter()
        .map(async |name| anyhow::Ok(stop(client, list::find(client, name).await?, None).await));
    let (mut worst, mut lines) = (Exit::Done, String::new());
    for (name, outcome) in names.iter().zip(join_all(stops).await) {
        match outcome {
            Ok((exit, words)) => {
                worst = worst.max(exit);
                lines += &inert(&format!("{name}: {words}\n"));
            }
            Err(error) => {
                worst = worst.max(Exit::Error);
                say(&format!("atlas: {error:#}"));
            }
        }
    }
    print(lines).await.map(|()| worst)
}

pub async fn stop(client: &Client, id: ConversationId, turn: Option<TurnId>) -> (Exit, String) {
    let stopped = client.call::<Stopped>("stop", &json!({"conversation": id, "turn": turn})).await;
    let unconfirmed = "unconfirmed. It may still be running.";
    match stopped.map(|stopped| stopped.outcome) {
        Ok(StopOutcome::Aborted) => (Exit::Done, "aborted. Its work has ceased.".into()),
        Ok(StopOutcome::NotFound) => (Exit::Failed, "not_found. There was nothing to stop.".into()),
        Ok(StopOutcome::Unconfirmed) => (Exit::Unknown, unconfirmed.into()),
        Err(error) if error.kind == ErrorKind::Unavailable => {
            (Exit::Unknown, format!("{unconfirmed} {error}"))
        }
        Err(error) => (Exit::Error, format!("refused. {error}")),
    }
}
