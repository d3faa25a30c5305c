//! Secrets on their way into the log, and back out of it.

use atlas_acp::secrets;
use atlas_protocol::{Ending, Source};

use super::Machine;

impl Machine {
    /// A line as it is logged. One from the agent has had its secrets hidden when it was heard.
    pub(super) fn as_logged(&self, from: Source, mut line: Vec<u8>) -> Vec<u8> {
        secrets::redact(from, &mut line);
        match from {
            Source::Client | Source::Atlas => self.setup.secrets.hide(&line).into_owned(),
            Source::Agent | Source::Extension => line,
        }
    }

    /// A logged line for the agent, with the config's secrets back in their places.
    pub fn as_sent(&self, logged: &[u8]) -> Vec<u8> {
        secrets::with_servers(logged, &self.mcp_servers(), self.spoken())
            .unwrap_or_else(|| self.setup.secrets.reveal(logged).into())
    }

    pub(super) fn hide_in_ending(&self, ending: &mut Ending) {
        ending
            .problem
            .iter_mut()
            .for_each(|problem| self.setup.secrets.hide_in(&mut problem.detail));
        self.prepare_to_show(&mut ending.killed);
        self.prepare_to_show(&mut ending.survivors);
    }
}
