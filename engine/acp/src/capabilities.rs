//! What an agent advertises, in either version of ACP.

use agent_client_protocol_schema::v1 as schema;
use atlas_protocol::Accepts;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{items, text};

/// A version of ACP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protocol {
    /// The answer to a prompt ends its work.
    #[default]
    V1,
    /// The agent reports when it works, whoever began that, and a prompt may come at any time.
    V2,
}

/// The capabilities that an agent gave at `initialize`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentCapabilities {
    /// The agent's name and version.
    pub version: Option<String>,
    pub protocol: Protocol,
    pub resume: bool,
    pub load: bool,
    pub list: bool,
    pub fork: bool,
    pub close: bool,
    pub delete: bool,
    pub title: bool,
    pub login_status: bool,
    /// Whether a running turn takes further prompts.
    pub steering: bool,
    pub mcp_http: bool,
    pub mcp_sse: bool,
    pub accepts: Accepts,
    /// The ways to log in, each as a line for a person.
    pub logins: Vec<String>,
    /// The ids of the ways to log in that the agent carries out itself.
    pub login_ids: Vec<String>,
}

impl AgentCapabilities {
    /// Reads the answer to an `initialize` that offered the versions up to `offered`.
    pub(crate) fn read(result: &Value, offered: Protocol) -> Result<Self, String> {
        let mut capabilities = match (result["protocolVersion"].as_u64(), offered) {
            (Some(1) | None, _) => Self::of_version_1(result)?,
            (Some(2), Protocol::V2) => Self::of_version_2(result)?,
            (Some(other), _) => {
                return Err(format!("it speaks version {other} of ACP, which was not offered"));
            }
        };
        for method in items(&result["authMethods"]) {
            let Some(id) = method["methodId"].as_str().or(method["id"].as_str()) else { continue };
            capabilities.logins.push(match (text(&method["name"]), text(&method["description"])) {
                (name, "") => format!("{name} (`{id}`)"),
                (name, description) => format!("{name}: {description} (`{id}`)"),
            });
            if matches!(text(&method["type"]), "" | "agent") {
                capabilities.login_ids.push(id.into());
            }
        }
        Ok(capabilities)
    }

    fn of_version_1(result: &Value) -> Result<Self, String> {
        let hello = schema::InitializeResponse::deserialize(result)
            .map_err(|error| format!("its answer to `initialize` is not ACP ({error})"))?;
        // For what is newer than the schema crate's types.
        let raw = &result["agentCapabilities"];
        let can = &hello.agent_capabilities;
        let (sessions, prompts) = (&can.session_capabilities, &can.prompt_capabilities);
        Ok(Self {
            version: hello.agent_info.map(|info| format!("{} {}", info.name, info.version)),
            resume: sessions.resume.is_some(),
            load: can.load_session,
            list: sessions.list.is_some(),
            fork: raw["sessionCapabilities"]["fork"].is_object(),
            close: sessions.close.is_some(),
            delete: sessions.delete.is_some(),
            title: raw["sessionCapabilities"]["title"].is_object(),
            login_status: raw["auth"]["status"].is_object(),
            steering: result["_meta"]["steering"]["supported"] == true,
            mcp_http: can.mcp_capabilities.http,
            mcp_sse: can.mcp_capabilities.sse,
            accepts: Accepts {
                images: prompts.image,
                audio: prompts.audio,
                embedded: prompts.embedded_context,
            },
            ..Self::default()
        })
    }

    fn of_version_2(result: &Value) -> Result<Self, String> {
        let (info, session) = (&result["info"], &result["capabilities"]["session"]);
        if !session.is_object() {
            return Err("its answer to `initialize` offers no sessions".into());
        }
        let prompts = &session["prompt"];
        Ok(Self {
            version: info["name"].as_str().map(|name| format!("{name} {}", text(&info["version"]))),
            protocol: Protocol::V2,
            resume: true,
            list: true,
            fork: session["fork"].is_object(),
            close: true,
            delete: session["delete"].is_object(),
            title: session["title"].is_object(),
            login_status: result["capabilities"]["auth"]["status"].is_object(),
            steering: true,
            mcp_http: session["mcp"]["http"].is_object(),
            accepts: Accepts {
                images: prompts["image"].is_object(),
                audio: prompts["audio"].is_object(),
                embedded: prompts["embeddedContext"].is_object(),
            },
            ..Self::default()
        })
    }
}
