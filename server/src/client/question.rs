//! An agent's requests during `atlas ask`. Only a number that a person types answers one here.

use std::{
    collections::VecDeque,
    fs::File,
    future::pending,
    io::{ErrorKind, IsTerminal, Read, stderr},
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    time::Duration,
};

use atlas_protocol::{PermissionId, Seq};
use atlas_transcript::Question;
use tokio::time::sleep;

use super::terminal::say;

/// The pause between looks at the keyboard while a question is on screen. A read that blocked would
/// go on after an answer in the page, and take keys that are meant for another program.
const KEY_PAUSE: Duration = Duration::from_millis(30);

pub struct Questions {
    link: String,
    /// The terminal, or `None` where nobody can be asked.
    keyboard: Option<File>,
    open: VecDeque<Question>,
    on_screen: Option<Seq>,
}

impl Questions {
    pub fn new(link: String) -> Self {
        let keyboard = File::options().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/tty");
        let keyboard = keyboard.ok().filter(|_| stderr().is_terminal());
        Self { link, keyboard, open: VecDeque::new(), on_screen: None }
    }

    pub fn open(&mut self, question: Question) {
        if self.keyboard.is_some() && !question.choices.is_empty() {
            self.open.push_back(question);
        } else {
            say(&format!("The agent asks: {}\nAnswer at {}", question.headline, self.link));
        }
    }

    pub fn close(&mut self, request: Seq) {
        self.open.retain(|question| question.frame != request);
    }

    /// Waits until a person has chosen an option of the first open request. It may be cancelled.
    pub async fn choice(&mut self) -> (PermissionId, String) {
        while let Some((keyboard, question)) = self.keyboard.as_mut().zip(self.open.front()) {
            if self.on_screen.replace(question.frame) != Some(question.frame) {
                discard_typed(keyboard);
                say(&describe(question, &self.link));
            }
            sleep(KEY_PAUSE).await;
            let mut line = [0; 256];
            // A job in the background would be suspended for reading.
            match in_foreground(keyboard).then(|| keyboard.read(&mut line)) {
                Some(Ok(length @ 1..)) => {
                    let number = String::from_utf8_lossy(&line[..length]).trim().parse::<usize>();
                    match number.ok().and_then(|it| question.choices.get(it.checked_sub(1)?)) {
                        Some((option, _)) => {
                            // If the answer is lost, the question is asked again.
                            self.on_screen = None;
                            return (PermissionId(question.frame), option.clone());
                        }
                        None => {
                            say(&format!("Type a number from 1 to {}.", question.choices.len()))
                        }
                    }
                }
                Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => self.keyboard = None,
                _ => {}
            }
        }
        pending().await
    }
}

fn describe(question: &Question, link: &str) -> String {
    let mut lines = vec![format!("The agent asks: {}", question.headline)];
    // The bar keeps the agent's lines from passing for the choices.
    lines.extend(question.detail.lines().map(|line| format!("  | {line}")));
    lines.extend(
        (1..).zip(&question.choices).map(|(number, (_, name))| format!("  {number}. {name}")),
    );
    lines.push(format!("Type a number and Enter, or answer at {link}"));
    lines.join("\n")
}

fn in_foreground(keyboard: &File) -> bool {
    // SAFETY: the descriptor is open, and neither call touches memory.
    unsafe { libc::tcgetpgrp(keyboard.as_raw_fd()) == libc::getpgrp() }
}

/// Discards what was typed before the question was shown, since that is no answer to it.
fn discard_typed(keyboard: &File) {
    if in_foreground(keyboard) {
        // SAFETY: the descriptor is open, and the call touches no memory.
        unsafe { libc::tcflush(keyboard.as_raw_fd(), libc::TCIFLUSH) };
    }
}
