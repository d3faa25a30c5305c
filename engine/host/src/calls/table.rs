//! Every host call: its fields, its reply, its [`Effect`], its [`CallKind`] and its handler.
//!
//! Instances know a call by its name, so a rename has to wait until all are upgraded together.

use atlas_keeper::stderr_left_in;
use atlas_model::{
    files::Opened,
    review::{Review, Scope},
    workdir::{BEGINNING, Workdir},
};
use atlas_protocol::{
    Conflicts, ConversationId, Folder, Mentions, Resumed, RunId, Sessions, StopOutcome, TurnId,
    UndoPlan, UserId, Worktree,
};
use atlas_system::blocking;

use crate::{
    changes::{change_folder, take_first_snapshot, worktrees},
    files::{self, FileChunk, FileVersion},
    mailbox::{Message, SettingChange},
    sessions::{self, NewConversation},
};

host_calls! {
    /// Starts the agent, and answers once it is ready for a prompt.
    Resume { id: ConversationId } -> Resumed, Writes, AgentStart,
        |epoch| epoch.supervisors.ask(id, Message::Resume).await;

    /// Gives up the agent's session. The next one is told the transcript.
    FreshStart { id: ConversationId, transcript: String } -> (), Writes, Supervisor,
        |epoch| epoch.supervisors.ask(id, |reply| Message::FreshStart(transcript, reply)).await;

    /// Has a conversation go on in another folder of the projects.
    ChangeFolder { workdir: Workdir, folder: String, transcript: String } -> (), Writes, GitWrite,
        |epoch| change_folder(epoch, workdir, folder, transcript).await;

    /// Ends the commands that earlier turns left running.
    EndBackground { id: ConversationId } -> StopOutcome, Writes, Supervisor,
        |epoch| epoch.supervisors.ask(id, Message::EndBackground).await;

    /// Ends one piece of background work, and answers once it is over.
    EndTask { id: ConversationId, task: String } -> StopOutcome, Writes, Supervisor,
        |epoch| epoch.supervisors.ask(id, |reply| Message::EndTask(task, reply)).await;

    /// Has the agent take a value for a setting.
    Configure { id: ConversationId, setting: String, value: String } -> (), Writes, AgentStart,
        |epoch| {
            let message = |reply| Message::Configure(SettingChange { setting, value, reply });
            epoch.supervisors.ask(id, message).await
        };

    /// Tells a live agent the title that a person chose.
    Retitle { id: ConversationId, title: String } -> (), Writes, Supervisor,
        |epoch| epoch.supervisors.ask(id, |reply| Message::Retitle(title, reply)).await;

    /// Has an idle agent close its session and end. One at work is left alone.
    CloseSession { id: ConversationId } -> (), Writes, Supervisor,
        |epoch| epoch.supervisors.ask(id, Message::CloseSession).await;

    /// Ends the agent and all that it left running, and has it delete its session.
    DeleteSession { id: ConversationId } -> (), Writes, AgentStart,
        |epoch| epoch.supervisors.ask(id, Message::DeleteSession).await;

    /// Ends the agent, and gives the command that opens its session in the agent's own CLI.
    HandToTerminal { id: ConversationId } -> String, Writes, WholeRun,
        |epoch| epoch.supervisors.ask(id, Message::HandToTerminal).await;

    /// Reads the end of a run's stderr, unless the run has ended.
    Stderr { run: RunId } -> Option<String>, Reads, Supervisor,
        |epoch| {
            let folder = epoch.context.run_folder(run);
            Ok(blocking::run(folder.clone(), move || stderr_left_in(&folder).ok()).await?)
        };

    /// Lists the subfolders of a folder in the projects.
    ListFolder { path: String } -> Folder, Reads, Folder,
        |epoch| {
            let context = epoch.context.clone();
            blocking::run(path.clone(), move || context.settings.folder(&path)).await?
        };

    /// Checks that a conversation may start, and gives its folder's real path.
    CheckStart { agent: String, cwd: String } -> String, Reads, Folder,
        |epoch| sessions::check_start(epoch, &agent, cwd).await;

    /// Finds the paths that match what was typed after `@`.
    FindMentions { cwd: String, query: String } -> Mentions, Reads, Folder,
        |epoch| epoch.indexes.find(&epoch.context.data, cwd, query).await;

    /// Reads the page of a file or a folder that has the line or entry `with`.
    ReadPage { cwd: String, path: String, with: usize } -> Opened, Reads, Folder,
        |epoch| files::read(epoch, cwd, path, move |dir, path| files::open(dir, path, with)).await;

    /// Reads a part of a download, and fails if the file is no longer the version `of`.
    ReadChunk { cwd: String, path: String, offset: u64, of: Option<FileVersion> } -> FileChunk,
        Reads, Folder,
        |epoch| {
            files::read(epoch, cwd, path, move |dir, path| {
                files::chunk(&dir.read(path)?, offset, of)
            })
            .await
        };

    /// Lists the first `most` files that differ.
    ReviewChanges { workdir: Workdir, scope: Scope, most: usize } -> Review, Reads, GitRead,
        |epoch| epoch.repositories.open(&workdir).await?.review(scope, most).await;

    /// Gives the unified diff of two contents, and whether that is all of it.
    ReadPatch { workdir: Workdir, ids: [Option<String>; 2], context: u32 } -> (String, bool),
        Reads, GitRead,
        |epoch| epoch.repositories.open(&workdir).await?.workspace.patch(ids, context).await;

    /// Says what undoing a turn would do.
    PlanUndo { workdir: Workdir, turn: TurnId } -> UndoPlan, Reads, GitRead,
        |epoch| epoch.repositories.open(&workdir).await?.undo_plan(&workdir, turn).await;

    /// Undoes a turn, if `plan` still fits, and gives the id of the undo.
    Undo { workdir: Workdir, turn: TurnId, plan: String, conflicts: Option<Conflicts> } -> TurnId,
        Writes, GitWrite,
        |epoch| {
            epoch.repositories.open(&workdir).await?.undo(&workdir, turn, &plan, conflicts).await
        };

    /// Commits the chosen files, and gives what git and the hooks said.
    CommitFiles { workdir: Workdir, paths: Vec<String>, message: String } -> String,
        Writes, GitWrite,
        |epoch| epoch.repositories.open(&workdir).await?.workspace.commit(&paths, &message).await;

    /// Pushes the branch, and gives what git said.
    Push { workdir: Workdir } -> String, Writes, GitWrite,
        |epoch| epoch.repositories.around(&workdir.cwd).await?.push().await;

    /// Takes the snapshot of a new conversation's folder, if that is in a repository.
    SnapshotBeginning { workdir: Workdir } -> (), Writes, GitWrite,
        |epoch| {
            take_first_snapshot(&epoch.repositories, workdir.id, &workdir.cwd, BEGINNING).await;
            Ok(())
        };

    /// Makes a worktree of the project, and stores a new conversation in it.
    CreateInWorktree { workdir: Workdir, user: UserId, agent: String } -> Workdir, Writes, GitWrite,
        |epoch| worktrees::create(&epoch.repositories, epoch.fence, user, agent, workdir).await;

    /// Lists the work that exists only in the conversation's worktree.
    InspectWorktree { workdir: Workdir } -> Worktree, Reads, GitRead,
        |epoch| worktrees::inspect(&epoch.repositories, &workdir).await;

    /// Removes the worktree, if it holds no work but what `discard` names.
    RemoveWorktree { workdir: Workdir, discard: Option<String> } -> (), Writes, GitWrite,
        |epoch| worktrees::remove(&epoch.repositories, &workdir, discard).await;

    /// Lists one page of an agent's sessions in a folder.
    ListSessions { user: UserId, agent: String, cwd: String, cursor: Option<String> } -> Sessions,
        Reads, Probe,
        |epoch| sessions::list(epoch, user, agent, cwd, cursor).await;

    /// Makes a conversation of a session that was begun outside Atlas.
    Adopt { user: UserId, agent: String, cwd: String, session: String } -> NewConversation,
        Writes, Probe,
        |epoch| sessions::adopt(epoch, user, agent, cwd, session).await;

    /// Copies a conversation, and has its agent fork the session.
    Fork { user: UserId, id: ConversationId, turn: Option<TurnId> } -> NewConversation,
        Writes, Probe,
        |epoch| sessions::fork(epoch, user, id, turn).await;

    /// Makes a conversation in which another agent is given the transcript.
    HandOver { user: UserId, id: ConversationId, agent: String, transcript: String }
        -> NewConversation, Writes, Probe,
        |epoch| sessions::hand_over(epoch, user, id, agent, transcript).await;
}
