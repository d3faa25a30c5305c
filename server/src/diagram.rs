//! Draws Mermaid as SVG, in a process of its own.
//!
//! The renderer has no bounds on its time, memory or stack, and an agent writes its input. So it runs
//! where the kernel holds it to some, and where its death is only a diagram that is not drawn.

use std::{
    io::{self, Write},
    process::{ExitCode, Stdio},
    time::Duration,
};

use atlas_protocol::Error;
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore, time::timeout};

/// The argument with which this binary is that process.
pub const COMMAND: &str = "draw-diagram";

const SOURCE_BYTES: usize = 50 << 10;
const SVG_BYTES: usize = 4 << 20;
const CPU_SECONDS: u64 = 2;
const MEMORY_BYTES: u64 = 256 << 20;
/// The time for a diagram by the clock, its wait for a turn included.
const PATIENCE: Duration = Duration::from_secs(30);

/// The exit code of a process that has printed why it drew nothing.
const REFUSED: u8 = 2;
const TOO_LARGE: &str = "The diagram is too large to draw.";

static TURNS: Semaphore = Semaphore::const_new(2);

/// The picture for a diagram's source.
pub async fn draw(source: &str) -> Result<Vec<u8>, Error> {
    if source.len() > SOURCE_BYTES {
        return Err(Error::bad_request(TOO_LARGE));
    }
    let run = async {
        let _turn = TURNS.acquire().await;
        let mut child = Command::new(atlas_keeper::own_executable()?)
            .arg(COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        if let Some(mut input) = child.stdin.take() {
            input.write_all(source.as_bytes()).await?;
        }
        child.wait_with_output().await
    };
    let output = timeout(PATIENCE, run)
        .await
        .map_err(|_| Error::unavailable("Atlas is too busy to draw the diagram."))?
        .map_err(|error| Error::unavailable(format!("Atlas cannot draw diagrams: {error}")))?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(REFUSED) => {
            Err(Error::bad_request(String::from_utf8_lossy(&output.stdout)))
        }
        Some(_) => Err(Error::bad_request("The diagram cannot be drawn.")),
        None => Err(Error::bad_request(TOO_LARGE)),
    }
}

/// The process's `main`: it reads a source, and prints the picture or the reason for none.
pub fn run() -> ExitCode {
    let (text, code) = match render() {
        Ok(svg) => (svg, ExitCode::SUCCESS),
        Err(reason) => (reason, REFUSED.into()),
    };
    io::stdout()
        .write_all(text.as_bytes())
        .and(io::stdout().flush())
        .map_or(ExitCode::FAILURE, |()| code)
}

fn render() -> Result<String, String> {
    // macOS refuses a limit on memory that is below what its loader has mapped.
    let memory = cfg!(target_os = "linux").then_some((Resource::Data, MEMORY_BYTES));
    for (resource, most) in
        [(Resource::Core, 0), (Resource::Cpu, CPU_SECONDS)].into_iter().chain(memory)
    {
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })
            .map_err(|error| format!("Atlas cannot limit the process that draws: {error}"))?;
    }
    let source = io::read_to_string(io::stdin()).map_err(|error| error.to_string())?;
    let svg = mermaid_svg::render(&source).map_err(|error| {
        let cause = error.to_string();
        format!("The diagram has an error: {:.300}", cause.trim_start_matches("parse error: "))
    })?;
    if svg.len() > SVG_BYTES {
        Err(TOO_LARGE.into())
    } else {
        Ok(with_own_size(&svg).unwrap_or(svg))
    }
}

/// The picture with the size of its `viewBox`. As it comes, it would fill any `img`, however small it is.
fn with_own_size(svg: &str) -> Option<String> {
    let view = svg.split_once("viewBox=\"")?.1.split_once('"')?.0;
    let [_, _, width, height] = view.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some(svg.replacen(r#"width="100%""#, &format!(r#"width="{width}" height="{height}""#), 1))
}
