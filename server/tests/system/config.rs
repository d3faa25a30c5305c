//! The config file: what it sets, its defaults, and how it is refused.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use atlas_protocol::{Created, HostInfo, TurnState};
use atlas_testkit::{Atlas, Setup, Store, assert_has};
use serde_json::json;

use crate::cli::{bare, refusal};

pub async fn start_with(config: &str) -> Atlas {
    let setup = Setup::new(Store::Sqlite);
    fs::write(setup.path("config.toml"), config).unwrap();
    setup.start().await
}

pub async fn offer(atlas: &Atlas) -> HostInfo {
    atlas.client.call::<Vec<HostInfo>>("hosts", json!({})).await.remove(0)
}

fn real(atlas: &Atlas, name: &str) -> String {
    atlas.path(name).canonicalize().unwrap().display().to_string()
}

#[tokio::test]
async fn a_wrong_config_is_refused_with_its_file_line_and_key() {
    let setup = Setup::new(Store::Sqlite);
    let file = setup.path("config.toml");
    for (text, line, key, cause) in [
        ("\nprojcts = []", 2, "projcts", "`projects`"),
        ("projects = \"project\"", 1, "projects", "expected a list"),
        ("projects = [\"project\", 3]", 1, "projects[1]", "expected a string"),
        ("projects = []", 1, "projects", "at least one"),
        ("projects = [\"\"]", 1, "projects[0]", "empty"),
        ("projects = [\n\"project\",\n\"config.toml\"]", 3, "projects[1]", "not a folder"),
        ("# é\r\n\r\nmax_agents = 0", 3, "max_agents", "above zero"),
        ("max_agents = 1\nmax_agents = 2", 2, "max_agents", "duplicate"),
        ("host_agents = \"no\"", 1, "host_agents", "boolean"),
        ("[timeouts]\nidle = 15", 2, "timeouts.idle", "\"15m\""),
        ("[timeouts]\nidle = \"15\"", 2, "timeouts.idle", "\"15m\""),
        ("[timeouts]\nlease = \"0s\"", 2, "timeouts.lease", "more than zero"),
        ("[timeouts]\nlease = \"999ms\"", 2, "timeouts.lease", "at least \"1s\""),
        ("[timeouts]\nlease = \"2M\"", 2, "timeouts.lease", "30 days"),
        ("[timeouts]\ncancel = 5s", 2, "cancel", ""),
        ("[timeouts]\nmax_agents = 1", 2, "timeouts.max_agents", "unknown field"),
        ("\n[agents.a]\nargs = []", 2, "agents.a", "`command`"),
        ("[agents.a]\ncommand = \"omp acp\"", 2, "agents.a.command", "`args`"),
        ("[agents.a]\ncommand = [\"omp\"]", 2, "agents.a.command", "expected a string"),
        ("[agents.a]\ncommand = \"a\"\npreset = \"b\"", 3, "agents.a.preset", "omp"),
        ("[agents.a]\ncommand = \"a\"\nenv = { N = 1 }", 3, "agents.a.env.N", "expected a string"),
        ("\n[mcp.a]", 2, "mcp.a", "either a `command` or a `url`"),
        ("[mcp.a]\ncommand = \"a\"\nurl = \"http://a\"", 1, "mcp.a", "either"),
        ("[mcp.a]\ncommand = \"npx a\"", 2, "mcp.a.command", "`args`"),
        ("[mcp.a]\ncommand = \"a\"\nheaders = { A = \"b\" }", 1, "mcp.a", "go with a `url`"),
        ("[mcp.a]\nurl = \"http://a\"\nargs = [\"b\"]", 1, "mcp.a", "go with a `command`"),
        ("[mcp.a]\nurl = \"localhost:80\"", 2, "mcp.a.url", "https://"),
        ("[mcp.a]\nurl = \"https://me:word@a\"", 2, "mcp.a.url", "`headers`"),
        ("[mcp.a]\nurl = \"http://a\"\ntransport = \"ws\"", 3, "mcp.a.transport", "`sse`"),
        ("[mcp.a]\ncommand = \"a\"\nagents = [\"b\"]", 3, "mcp.a.agents", "unknown agent"),
    ] {
        fs::write(&file, text).unwrap();
        let place = format!("{}, line {line}, key `{key}`: ", file.display());
        assert_has(&refusal(setup.command(&[])).await, &[&place, cause]);
    }
    assert!(!setup.path("data").exists());
}

#[tokio::test]
async fn a_config_error_quotes_no_secret() {
    let setup = Setup::new(Store::Sqlite);
    for slip in [
        r#"env = { KEY = "hush }"#,
        r#"env = "KEY=hush""#,
        r#"env = ["KEY=hush"]"#,
        r#"args = "serve --token hush""#,
        r#"args = "a, expected hush""#,
        r#"args = ["--pin", 4711]"#,
        r#"args = ["--token", hush]"#,
        r#"args = ["\hush"]"#,
        "args = [\n  \"a\"\n  \"--token=hush\",\n]",
        "args = [\n  \"postgres://me:hush@db?a=b,\n]",
        "args = [\n  hush=1\n]",
        "Xhush9==",
        r#"client_tools = "hush""#,
        r#"preset = "hush""#,
        "[mcp]\nb = \"https://example.com/hush\"",
        "[mcp.b]\nurl = \"http://a\"\ntransport = \"hush\"",
        "[mcp.b]\nurl = \"hush://hush\"",
        "[mcp.b]\ncommand = \"b\"\nagents = [\"hush\"]",
        "[notifications]\nallow = \"https://hush\"",
    ] {
        fs::write(setup.path("config.toml"), format!("[agents.a]\ncommand = \"a\"\n{slip}"))
            .unwrap();
        let complaint = refusal(setup.command(&[])).await;
        let (_, place) = complaint.split_once("config.toml, line ").unwrap();
        assert!(!place.contains("hush") && !place.contains("4711"), "{complaint}");
    }
}

#[tokio::test]
async fn a_missing_project_is_named_works_once_it_is_back_and_opens_nothing_else() {
    let atlas = start_with("projects = ['disk/code']\n[agents]").await;
    assert_has(&atlas.log(), &["WARN", "disk/code cannot be opened"]);
    let create = async |folder: &str| {
        let body = json!({"agent": "demo", "cwd": atlas.path(folder)});
        atlas.client.try_call::<Created>("create_conversation", body).await
    };
    assert_has(&create("disk/code").await.unwrap_err().message, &["another disk"]);
    assert_has(&create("project").await.unwrap_err().message, &["outside"]);

    fs::create_dir_all(atlas.path("disk/code")).unwrap();
    create(&offer(&atlas).await.projects[0]).await.unwrap();
    assert_has(&create("disk").await.unwrap_err().message, &["outside"]);
    fs::remove_dir(atlas.path("disk/code")).unwrap();
    symlink(atlas.path("project"), atlas.path("disk/code")).unwrap();
    assert_has(&create("disk/code").await.unwrap_err().message, &["outside"]);
}

#[tokio::test]
async fn a_named_config_must_exist_and_the_usual_one_is_read_unasked() {
    let setup = Setup::new(Store::Sqlite).flag("--config", "gone.toml");
    assert_has(&refusal(setup.command(&[])).await, &["gone.toml"]);

    fs::create_dir_all(setup.path(".config/atlas")).unwrap();
    fs::write(setup.path(".config/atlas/config.toml"), "wrong = 1").unwrap();
    let complaint = refusal(bare(&setup, &["--listen", "127.0.0.1:0"])).await;
    assert_has(&complaint, &[".config/atlas/config.toml, line 1"]);
}

#[tokio::test]
async fn projects_default_to_the_home_folder_and_may_be_relative_or_start_with_a_tilde() {
    let atlas = start_with("[agents]").await;
    assert_eq!(offer(&atlas).await.projects, [real(&atlas, "")]);

    let atlas = start_with("\u{feff}projects = ['project/', '~']\r\n[agents]\r\n").await;
    assert_eq!(offer(&atlas).await.projects, [real(&atlas, "project"), real(&atlas, "")]);
}

#[tokio::test]
async fn an_agent_gets_its_variables_and_a_relative_command_starts_at_the_config() {
    let setup = Setup::new(Store::Sqlite)
        .set("agents.scripted.command", "./my agent")
        .set("agents.scripted.env.GREETING", "hello");
    symlink(atlas_testkit::binary("scripted-agent"), setup.path("my agent")).unwrap();
    let atlas = setup.start().await;
    assert_eq!(atlas.conversation().await.complete("env GREETING").await, "GREETING=hello");
}

#[tokio::test]
async fn a_known_program_gets_its_acp_arguments_unless_the_config_has_its_own() {
    let setup = Setup::new(Store::Sqlite)
        .set("agents.bare.command", "./omp")
        .set("agents.told.command", "./omp")
        .set("agents.told.args", json!(["own"]))
        .set("agents.omp.command", "./wrapper");
    let script = "#!/bin/sh\n[ \"$1\" = acp ] && echo given > acp\nexit 1\n";
    for program in ["omp", "wrapper"].map(|name| setup.path(name)) {
        fs::write(&program, script).unwrap();
        fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    }
    let atlas = setup.start().await;
    for (agent, given) in [("bare", true), ("told", false), ("omp", false)] {
        let conversation = atlas.conversation_with(agent).await;
        conversation.ends(conversation.prompt("Hello").await, TurnState::Failed).await;
        assert_eq!(conversation.folder.join("acp").exists(), given, "{agent}");
    }
}

#[tokio::test]
async fn an_edge_offers_no_host() {
    let atlas = start_with("host_agents = false").await;
    assert_eq!(atlas.client.call::<Vec<HostInfo>>("hosts", json!({})).await, []);
}
