//! `atlas doctor`: checks the config, the data and each agent, and says how to mend them.

use anyhow::{Result, ensure};
use atlas_engine::{Agent, AgentCapabilities, AgentCheck, Checkup, Location, Preset, Usage};
use atlas_protocol::size_words;

use crate::{cli::Options, config, print, signals::Interrupts};

/// How many of the largest things, and of the faults, are named.
const LISTED: usize = 5;

pub async fn run(options: Options) -> Result<()> {
    let mut report = Report::default();
    match config::settings(&options) {
        Err(error) => report.fail("config", &format!("{error:#}"))?,
        Ok(settings) => {
            report.pass("config", "is valid")?;
            for missing in config::missing_projects(&settings) {
                line("note", "projects", &missing)?;
            }
            let (location, mut interrupts) = (&settings.location, Interrupts::catch()?);
            match interrupts.or(async { Ok(Checkup::open(location).await) }).await? {
                Ok(None) => {
                    let folder = location.data_dir.display();
                    let text = format!("there is none in {folder}. The first start creates it.");
                    line("note", "database", &text)?;
                }
                Ok(Some(checkup)) => {
                    let checked = interrupts.or(report.data(&checkup, location)).await;
                    if let Err(error) = checkup.close().await {
                        report.fail("database", &error.to_string())?;
                    }
                    checked?;
                }
                Err(error) => report.fail("database", &error.to_string())?,
            }
            for agent in settings.host.iter().flat_map(|host| &host.agents) {
                let mut interrupted = false;
                let interrupt = async {
                    interrupts.next().await;
                    interrupted = true;
                };
                let check = AgentCheck::run(agent, settings.timing, interrupt).await?;
                ensure!(!interrupted, "Interrupted.");
                report.agent(agent, check)?;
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

    async fn data(&mut self, checkup: &Checkup, location: &Location) -> Result<()> {
        let kind = if location.database_url.is_some() { "Postgres" } else { "SQLite" };
        let folder = location.data_dir.display();
        self.pass("database", &format!("{kind}, with the data folder {folder}"))?;
        let mut faults = match checkup.faults().await {
            Ok(faults) => faults,
            Err(error) => return self.fail("integrity", &error.to_string()),
        };
        if !faults.is_empty() {
            faults.truncate(LISTED);
            let advice = "The database is damaged. `atlas restore DIR` puts a backup in its place.";
            return self.fail("integrity", &format!("{advice}\n{}", faults.join("\n")));
        }
        self.pass("integrity", "the database is sound, and every log reads to its end")?;
        match checkup.usage().await {
            Ok(usage) => self.usage(usage),
            Err(error) => self.fail("room", &error.to_string()),
        }
    }

    fn usage(&self, Usage { database, files, conversations }: Usage) -> Result<()> {
        let conversations =
            conversations.into_iter().map(|it| (format!("{} {}", it.id, it.title), it.bytes));
        self.pass("room", &sizes("the database takes", &database, usize::MAX))?;
        self.pass("room", &sizes("the data folder takes", &files, LISTED))?;
        let conversations: Vec<_> = conversations.collect();
        self.pass("room", &sizes("the conversations' logs and files take", &conversations, LISTED))
    }

    fn agent(
        &mut self,
        agent: &Agent,
        AgentCheck { capabilities, problem, .. }: AgentCheck,
    ) -> Result<()> {
        if agent.demo {
            let known = Preset::commands().join(", ");
            let advice = format!("Install one of {known} on PATH, or name one in the config.");
            return self.fail("agents", &format!("There is only the demo. {advice}"));
        }
        let what = format!("agent {}", agent.name);
        if let Some(capabilities) = capabilities {
            self.pass(&what, &format!("`{}` {}", agent.command, describe(&capabilities)))?;
        }
        match problem {
            Some(problem) => self.fail(&what, &format!("{}\n{}", problem.message, problem.detail)),
            None => self.pass(&what, "opened a session without asking for a login"),
        }
    }
}

/// The total, and a line for each of the first few parts.
fn sizes(heading: &str, parts: &[(String, u64)], most: usize) -> String {
    let total = size_words(parts.iter().map(|(_, bytes)| bytes).sum());
    let lines = parts.iter().take(most);
    let lines = lines.map(|(name, bytes)| format!("\n{:>10}  {name}", size_words(*bytes)));
    format!("{heading} {total}{}", lines.collect::<String>())
}

fn describe(capabilities: &AgentCapabilities) -> String {
    let version = capabilities.version.as_deref().unwrap_or("of an unstated version");
    let resume = match (capabilities.resume, capabilities.load) {
        (true, _) => "resumes sessions",
        (false, true) => "resumes sessions by loading them",
        (false, false) => "cannot resume sessions, so it loses its context whenever it ends",
    };
    let logins = capabilities.logins.iter().map(|method| format!("\nlogin method: {method}"));
    format!("is {version}, speaks ACP 1, and {resume}{}", logins.collect::<String>())
}

/// Prints one result without control codes, since what an agent wrote must not drive the terminal.
fn line(verdict: &str, what: &str, text: &str) -> Result<()> {
    let lines = text.trim_end().lines().map(|line| line.replace(char::is_control, " "));
    print(&format!("{verdict}  {what}: {}", lines.collect::<Vec<_>>().join("\n        ")))
}
