//! Prepares a prompt on the host, before it is sent.

mod attachments;
mod links;

use std::sync::Arc;

use atlas_model::{Result, prompt::Prompt};
use atlas_protocol::{ConversationId, Mention, Problem};
use atlas_system::blocking;
pub use attachments::{clear_attachments, files_folder};

use crate::context::HostContext;

/// Writes a prompt's attachments to files, and finds those that it mentions. It is safe to repeat,
/// and to drop halfway, as a Stop does.
pub async fn prepare(
    prompt: Prompt,
    context: Arc<HostContext>,
    id: ConversationId,
    cwd: String,
) -> Result<Prompt, Problem> {
    let files = attachments::write_all(&context, id, &prompt.attachments).await?;
    let ready = Prompt { unprepared: false, files, ..prompt };
    if Mention::all(&ready.text).next().is_none() {
        return Ok(ready);
    }
    let text = ready.text.clone();
    let mentioned = blocking::run(cwd.clone(), move || {
        let own: Vec<_> = context.own_files().flat_map(|path| path.canonicalize()).collect();
        links::mentioned(&text, cwd.as_ref(), &own)
    });
    Ok(Prompt { mentioned: mentioned.await?, ..ready })
}
