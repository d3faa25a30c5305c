//! Checks what Atlas sends against the official ACP schema, each frame by its own method's
//! definition: the schema's root also accepts malformed messages.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
};

use atlas_protocol::Source;
use atlas_testkit::Conversation;
use boon::{Compiler, Schemas};
use serde_json::{Value, json};

const SCHEMAS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../.tools/agents/schema/node_modules/@agentclientprotocol/sdk/schema"
);

struct Schema {
    document: Value,
    compiler: Compiler,
    compiled: Schemas,
}

impl Schema {
    fn load(version: u8) -> Self {
        let text = fs::read(format!("{SCHEMAS}/v{version}/schema.json"))
            .expect("the schema, from testkit/agents/install.sh");
        let (document, mut compiler) =
            (serde_json::from_slice::<Value>(&text).unwrap(), Compiler::new());
        compiler.add_resource("urn:acp", document.clone()).unwrap();
        Self { document, compiler, compiled: Schemas::new() }
    }

    /// `method` is the frame's own, or that of the request which it answers.
    fn check(&mut self, method: &str, frame: &Value) -> Result<(), String> {
        let (part, kind) = match ["method", "id", "error"].map(|key| frame.get(key).is_some()) {
            _ if frame["jsonrpc"] != "2.0" => return Err("not JSON-RPC 2.0".into()),
            [true, true, _] => ("params", "Request"),
            [true, false, _] => ("params", "Notification"),
            [false, _, false] => ("result", "Response"),
            [false, _, true] => ("error", "Error"),
        };
        let mut definitions = self.document["$defs"].as_object().unwrap().iter();
        let (name, _) = definitions
            .find(|(name, definition)| match kind {
                "Error" => *name == kind,
                _ => definition["x-method"] == method && name.ends_with(kind),
            })
            .ok_or(format!("ACP has no {kind} for {method}"))?;
        let address = format!("urn:acp#/$defs/{name}");
        let index = self.compiler.compile(&address, &mut self.compiled).unwrap();
        self.compiled.validate(&frame[part], index).map_err(|error| format!("{error:#}"))
    }
}

/// Checks each frame by the version that its run speaks, and `initialize` by both. Gives the methods
/// that Atlas called or answered.
pub async fn assert_valid(conversation: &Conversation) -> BTreeSet<String> {
    let frames = conversation.frames().await;
    let (mut schemas, mut spoken) = ([1, 2].map(Schema::load), 0);
    let (mut asked, mut sent) = (HashMap::new(), BTreeSet::new());
    for (from, frame) in frames.iter().map(|frame| (frame.from, frame.json())) {
        let (id, method) = (frame["id"].to_string(), frame["method"].as_str().map(str::to_owned));
        if from == Source::Agent {
            asked.extend(method.map(|method| (id, method)));
            spoken =
                frame["result"]["protocolVersion"].as_u64().map_or(spoken, |it| it as usize - 1);
        } else if from == Source::Client {
            let method = method.or_else(|| asked.remove(&id)).expect("an answer has a question");
            let versions = match &*method {
                "initialize" => 0..frame["params"]["protocolVersion"].as_u64().unwrap() as usize,
                // An extension's method, which no schema has.
                _ if ["_", "craft/", "qwen/"].iter().any(|it| method.starts_with(it)) => 0..0,
                // It has left the schema.
                "session/set_model" => 0..0,
                _ => spoken..spoken + 1,
            };
            for schema in &mut schemas[versions] {
                assert_eq!(schema.check(&method, &frame), Ok(()), "{frame}");
            }
            sent.insert(method);
        }
    }
    sent
}

#[test]
fn a_malformed_frame_does_not_validate() {
    for version in [1, 2] {
        let mut schema = Schema::load(version);
        let mut prompt = |method: &str, block: Value| {
            let params = json!({"sessionId": "s", "prompt": [block]});
            schema.check(
                method,
                &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            )
        };
        let text = json!({"type": "text", "text": "Hello"});
        assert_eq!(prompt("session/prompt", text.clone()), Ok(()));
        assert!(prompt("session/prompt", json!({"type": "text"})).is_err());
        for method in ["session/new", "session/cancel", "session/unheard_of"] {
            assert!(prompt(method, text.clone()).is_err(), "{method}");
        }
        let answer =
            json!({"jsonrpc": "2.0", "id": 1, "result": {"outcome": {"outcome": "selected"}}});
        assert!(schema.check("session/request_permission", &answer).is_err());
    }
}
