//! The branch that is checked out, and pushing it.

use atlas_model::{Result, review::Branch};
use atlas_protocol::Error;

use crate::{program::Git, repository::Repository};

impl Repository {
    /// The branch's full name, or `None` while HEAD is detached.
    async fn head_ref(&self) -> Result<Option<String>> {
        self.git("symbolic-ref --quiet HEAD").try_line().await
    }

    pub async fn branch(&self) -> Result<Option<Branch>> {
        let Some(full) = self.head_ref().await? else { return Ok(None) };
        let upstream =
            self.git("for-each-ref --format=%(upstream:short)").arg(&full).line().await?;
        let ahead = match &*upstream {
            "" => None,
            _ => self.git("rev-list --count @{upstream}..HEAD --").try_line().await?,
        };
        let name = full.strip_prefix("refs/heads/").unwrap_or(&full).into();
        Ok(Some(Branch { name, upstream, ahead: ahead.and_then(|count| count.parse().ok()) }))
    }

    /// Pushes the branch. Both ends are named, so no setting can force it or push anything else.
    pub async fn push(&self) -> Result<String> {
        let Some(branch) = self.head_ref().await? else {
            return Err(Error::conflict("No branch is checked out, so there is none to push."));
        };
        let format = "for-each-ref --format=%(push:remotename)%00%(upstream:remotename)%00%(upstream:remoteref)";
        let found = self.git(format).arg(&branch).line().await?;
        let [remote, upstream_remote, upstream] = found.split('\0').collect::<Vec<_>>()[..] else {
            return Err(Error::conflict(
                "The branch has no commits yet, so there is nothing to push.",
            ));
        };
        let remotes = self.git("remote").line().await?;
        let remote = if matches!(remote, "" | ".") { default_remote(&remotes)? } else { remote };
        // A branch that was started from origin/main has that upstream, and must not land on it.
        let policy = self.git("config --default simple --get push.default").line().await?;
        let to_upstream = matches!(&*policy, "upstream" | "tracking") && remote == upstream_remote;
        let target = if to_upstream { upstream } else { &branch };
        let push =
            Git::as_user(&self.root, "push").args(upstream.is_empty().then_some("--set-upstream"));
        push.args(["--", remote, &format!("{branch}:{target}")]).combined_output().await
    }
}

/// The remote for a branch that names none, from the output of `git remote`.
fn default_remote(remotes: &str) -> Result<&str> {
    let refusal = match remotes.lines().collect::<Vec<_>>()[..] {
        [only] => return Ok(only),
        ref several if several.contains(&"origin") => return Ok("origin"),
        [] => "The repository has no remote. Add one with `git remote add`.",
        _ => {
            "The repository has several remotes. Choose one with `git config remote.pushDefault NAME`."
        }
    };
    Err(Error::conflict(refusal))
}
