//! The options that turn off the hooks which a git config defines.
//!
//! Unlike those in the hooks folder, they have to be named one by one.

use std::{ffi::OsString, os::unix::ffi::OsStringExt, path::Path};

use atlas_model::Result;

use crate::program::{Git, records};

/// The variable that holds the word `false`. `-c` could not name a hook with `=` in its name.
const FALSE: &str = "ATLAS_FALSE";

#[derive(Default, Clone)]
pub struct Overrides(Vec<OsString>);

impl Overrides {
    /// Reads the overrides for the repository that git finds from this folder.
    pub async fn read(folder: &Path) -> Result<Self> {
        let config =
            Git::new(folder, r"config -z --get-regexp ^(hook\..*\.event|core\.fsmonitor)$");
        let (mut options, mut has_monitor_hook) = (Vec::new(), false);
        for record in records(&config.try_output().await?.unwrap_or_default()) {
            let mut parts = record.splitn(2, |byte| *byte == b'\n');
            match parts.next().and_then(|key| key.strip_suffix(b".event")) {
                Some(hook) => {
                    let option = [b"--config-env=", hook, b".enabled=", FALSE.as_bytes()];
                    options.push(OsString::from_vec(option.concat()));
                }
                // `true` is git's own daemon, which is no hook and makes a large folder quick.
                None => has_monitor_hook = parts.next().is_some_and(|value| value != b"true"),
            }
        }
        if has_monitor_hook {
            options.extend(["-c", "core.fsmonitor="].map(OsString::from));
        }
        Ok(Self(options))
    }

    pub fn apply(&self, git: Git) -> Git {
        self.0.iter().fold(git.env(FALSE, "false"), Git::option)
    }
}
