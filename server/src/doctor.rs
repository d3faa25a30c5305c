//! `atlas doctor`: checks the config, the database and each agent, and says how to mend them.

use anyhow::{Result, ensure};
use atlas_engine::{Abilities, Accounts, Agent, Preset, Trial};
use tokio::signal::unix::{SignalKind, signal};

use crate::{cli::Options, config, print};

pub async fn run(options: Options) -> Result<()> {
    let mut report = Report::default();
    match config::settings(&options) {
        Err(error) => report.fail("config", &format!("{error:#}"))?,
        Ok(settings) => {
            report.pass("config", "is valid")?;
            let location = &settings.location;
            let kind = if location.database_url.is_some() { "Postgres" } else { "SQLite" };
            match Accounts::open(location).await {
                Ok(_) => {
                    let folder = location.data_dir.display();
                    report.pass("database", &format!("{kind}, with the data folder {folder}"))?;
                }
                Err(error) => report.fail("database", &error.to_string())?,
            }
            let mut interrupts = signal(SignalKind::interrupt())?;
            for agent in settings.host.iter().flat_map(|host| &host.agents) {
                let mut interrupted = false;
                let interrupt = async { interrupted = interrupts.recv().await.is_some() };
                let trial = Trial::run(agent, settings.timing, interrupt).await?;
                ensure!(!interrupted, "Interrupted.");
                report.agent(agent, trial)?;
            }
        }
    }
    ensure!(report.failures == 0, "{} of the checks failed.", report.failures);
    Ok(())
}

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn pass(&self, what: &str, text: &str) -> Result<()> {
        line("ok  ", what, text)
    }

    fn fail(&mut self, what: &str, text: &str) -> Result<()> {
        self.failures += 1;
        line("FAIL", what, text)
    }

    fn agent(&mut self, agent: &Agent, Trial { abilities, problem, .. }: Trial) -> Result<()> {
        if agent.demo {
            let known = Preset::commands().join(", ");
            let advice = format!("Install one of {known} on PATH, or name one in the config.");
            return self.fail("agents", &format!("There is only the demo. {advice}"));
        }
        let what = format!("agent {}", agent.name);
        if let Some(abilities) = abilities {
            self.pass(&what, &format!("`{}` {}", agent.command, describe(&abilities)))?;
        }
        match problem {
            Some(problem) => self.fail(&what, &format!("{}\n{}", problem.message, problem.detail)),
            None => self.pass(&what, "opened a session without asking for a login"),
        }
    }
}

fn describe(abilities: &Abilities) -> String {
    let version = abilities.version.as_deref().unwrap_or("of an unstated version");
    let resume = match (abilities.resume, abilities.load) {
        (true, _) => "resumes sessions",
        (false, true) => "resumes sessions by loading them",
        (false, false) => "cannot resume sessions, so it loses its context whenever it ends",
    };
    let logins = abilities.logins.iter().map(|method| format!("\nlogin method: {method}"));
    format!("is {version}, speaks ACP 1, and {resume}{}", logins.collect::<String>())
}

/// What an agent wrote must not drive the terminal.
fn line(verdict: &str, what: &str, text: &str) -> Result<()> {
    let lines = text.trim_end().lines().map(|line| line.replace(char::is_control, " "));
    print(&format!("{verdict}  {what}: {}", lines.collect::<Vec<_>>().join("\n        ")))
}
