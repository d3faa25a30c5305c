//! A git repository for a conversation to work in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use atlas_protocol::{ChangedFile, Changes, TurnId, TurnState};
use serde_json::{Value, json};

use crate::{Atlas, Conversation, succeeded};

pub struct Repository(pub PathBuf);

impl Repository {
    /// With no commits, on the branch `main`.
    pub fn at(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).expect("a folder");
        let repository = Self(folder.canonicalize().expect("a folder"));
        repository.sh(
            "git init -qb main; git config user.name Tess; git config user.email t@example.org",
        );
        repository
    }

    /// In the project, with one commit of what the script makes.
    pub fn of(atlas: &Atlas, script: &str) -> Self {
        let repository = Self::at(atlas.path("project/repo"));
        repository.sh(&format!("{script}\ngit add -A; git commit -q --allow-empty -m first"));
        repository
    }

    /// Runs a script that must succeed, and gives its output without the spaces at its ends.
    pub fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.0).env_clear();
        shell.env("PATH", std::env::var_os("PATH").expect("PATH")).env("GIT_CONFIG_NOSYSTEM", "1");
        succeeded(&shell.output().expect("sh"))
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a folder");
        fs::write(path, content).expect("a file");
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.0.join(name)).ok()
    }

    pub fn hook(&self, name: &str, script: &str) {
        self.write(format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.sh(&format!("chmod +x .git/hooks/{name}"));
    }

    pub async fn conversation(&self, atlas: &Atlas) -> Conversation {
        Conversation::create(&atlas.client, "scripted", self.0.clone()).await
    }
}

impl Conversation {
    /// Has the scripted agent run a line of shell, as a whole turn.
    pub async fn work(&self, command: &str) -> TurnId {
        let turn = self.prompt(&format!("run {command}")).await;
        self.ends(turn, TurnState::Completed).await;
        turn
    }

    pub async fn changes(&self, scope: Value) -> Vec<ChangedFile> {
        self.call::<Changes>("changes", scope).await.files
    }

    /// Each file as `STATUS PATH`, and then its remark in brackets.
    pub async fn changed(&self, scope: Value) -> Vec<String> {
        let line = |file: ChangedFile| match &*file.remark {
            "" => format!("{} {}", file.status.name(), file.path),
            remark => format!("{} {} ({remark})", file.status.name(), file.path),
        };
        self.changes(scope).await.into_iter().map(line).collect()
    }

    /// The HTML of a part of the page.
    pub async fn drawn(&self, part: Value) -> String {
        let answer: Value = self.call("changes_view", json!({"part": part})).await;
        answer["text"].as_str().expect("HTML").into()
    }
}
