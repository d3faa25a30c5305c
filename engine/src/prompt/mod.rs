//! A prompt on its way to the agent.

mod files;
mod links;
mod queue;
mod uploads;

use std::sync::Arc;

pub use atlas_model::prompt::Prompt;
use atlas_protocol::{ConversationId, Mention, Problem, TurnId};
use atlas_system::blocking;
pub use files::{files_folder, tidy};

use crate::{git, host::Epoch};

/// Does on the host whatever the prompt needs before it is sent. It is safe to repeat, and to
/// drop halfway, as a Stop does.
pub async fn prepare(
    prompt: Prompt,
    host: Arc<Epoch>,
    id: ConversationId,
    turn: TurnId,
    cwd: String,
) -> Result<Prompt, Problem> {
    let files = files::place(&host, id, &prompt.attachments).await?;
    let undos = git::before_turn(&host, id, turn, &cwd).await;
    let undos = undos.filter(|_| !prompt.is_slash_command());
    let ready = Prompt { unprepared: false, files, undos, ..prompt };
    if Mention::all(&ready.text).next().is_none() {
        return Ok(ready);
    }
    let text = ready.text.clone();
    let mentioned = blocking::run(cwd.clone(), move || {
        let own: Vec<_> = host.own_files().flat_map(|path| path.canonicalize()).collect();
        links::mentioned(&text, cwd.as_ref(), &own)
    });
    Ok(Prompt { mentioned: mentioned.await?, ..ready })
}
