//! The feed where WebSockets do not get through, and the entries that it leaves out.

use atlas_protocol::{ConversationId, Cursor, Seq, Stretch, Update};

use super::prelude::*;

/// Short enough for the proxies that cut a silent request after 30 s.
#[cfg(feature = "ssr")]
pub(super) const POLL_WAIT: std::time::Duration = std::time::Duration::from_secs(20);

/// Names the page that a server hands out, and the markup that its feed patches.
#[cfg(feature = "ssr")]
#[derive(Clone, Copy)]
pub struct Build(pub &'static str);

#[cfg(feature = "ssr")]
impl Build {
    /// A page of another build could misread this feed. A script names no build.
    pub fn admit(self, build: Option<&str>) -> Result<(), Error> {
        if build.is_some_and(|build| build != self.0) {
            return Err(Error::conflict("This page is from another version of Atlas."));
        }
        Ok(())
    }
}

/// The update is empty if nothing happened. With `wait` false, the answer comes at once.
#[server(endpoint = "poll", protocol = Call)]
pub async fn poll(cursor: Cursor, wait: Option<bool>, build: Option<String>) -> Result<Update> {
    expect_context::<Build>().admit(build.as_deref())?;
    let caller = caller();
    let mut subscriber = caller.engine.feeds.follow(caller.user.id, cursor);
    if wait == Some(false) {
        return Ok(subscriber.poll().await?.unwrap_or_default());
    }
    let update = tokio::time::timeout(POLL_WAIT, subscriber.next()).await;
    // The login may have been revoked during the wait.
    caller.verify().await?;
    Ok(update.unwrap_or_else(|_| Ok(Update::default()))?)
}

/// A screenful before `before`, then one after `after`. Both, a frame apart, give what is around it.
/// With a feed's `cursor`, they are as the patches since that expect them.
#[server(endpoint = "entries", protocol = Call)]
pub async fn entries(
    conversation: ConversationId,
    before: Option<Seq>,
    after: Option<Seq>,
    cursor: Option<Seq>,
) -> Result<Stretch> {
    Ok(engine().feeds.entries(user(), conversation, before, after, cursor).await?)
}
