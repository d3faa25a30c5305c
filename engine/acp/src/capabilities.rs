//! What an agent advertises.

use agent_client_protocol_schema::{ProtocolVersion, v1 as schema};
use atlas_protocol::Accepts;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The capabilities that an agent gave at `initialize`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AgentCapabilities {
    /// The agent's name and version.
    pub version: Option<String>,
    pub resume: bool,
    pub load: bool,
    pub list: bool,
    pub fork: bool,
    pub close: bool,
    pub delete: bool,
    pub title: bool,
    pub login_status: bool,
    pub mcp_http: bool,
    pub mcp_sse: bool,
    pub accepts: Accepts,
    /// The ways to log in, each as a line for a person.
    pub logins: Vec<String>,
    /// The ids of the ways to log in that `authenticate` takes.
    pub login_ids: Vec<String>,
}

impl AgentCapabilities {
    pub(crate) fn read(result: &Value) -> Result<Self, String> {
        let hello = schema::InitializeResponse::deserialize(result)
            .map_err(|error| format!("its answer to `initialize` is not ACP ({error})"))?;
        if hello.protocol_version != ProtocolVersion::V1 {
            return Err(format!(
                "it speaks version {} of ACP, and Atlas speaks 1",
                hello.protocol_version
            ));
        }
        let login = |method: &schema::AuthMethod| match method.description() {
            Some(description) => format!("{}: {description} (`{}`)", method.name(), method.id()),
            None => format!("{} (`{}`)", method.name(), method.id()),
        };
        // For what is newer than the schema crate's types.
        let raw = &result["agentCapabilities"];
        let can = &hello.agent_capabilities;
        let (sessions, prompts) = (&can.session_capabilities, &can.prompt_capabilities);
        let own = |method: &&schema::AuthMethod| matches!(method, schema::AuthMethod::Agent(_));
        let login_ids = hello.auth_methods.iter().filter(own).map(|it| it.id().to_string());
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
            mcp_http: can.mcp_capabilities.http,
            mcp_sse: can.mcp_capabilities.sse,
            accepts: Accepts {
                images: prompts.image,
                audio: prompts.audio,
                embedded: prompts.embedded_context,
            },
            login_ids: login_ids.collect(),
            logins: hello.auth_methods.iter().map(login).collect(),
        })
    }
}
