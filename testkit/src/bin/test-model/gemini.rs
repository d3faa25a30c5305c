//! Google's API, whose requests differ too much from the others' to be read by the same code.

use serde_json::{Value, json};

use crate::reply::{Reply, items};

/// The same request in the shape of Chat Completions. `call` is the path's `MODEL:METHOD`.
pub fn as_chat(call: &str, request: &Value) -> Value {
    let (model, method) = call.split_once(':').unwrap_or_default();
    let tools = items(&request["tools"]).flat_map(|tool| items(&tool["functionDeclarations"]));
    let messages = items(&request["contents"]).flat_map(|content| {
        let role = if content["role"] == "model" { "assistant" } else { "user" };
        items(&content["parts"]).map(move |part| match part.get("functionResponse") {
            Some(result) => {
                let response = &result["response"];
                json!({"role": "tool", "content": response.get("error").unwrap_or(&response["output"])})
            }
            None => {
                let source = json!({"media_type": part["inlineData"]["mimeType"]});
                json!({"role": role, "content": [{"text": part["text"], "source": source}]})
            }
        })
    });
    json!({
        "model": model, "stream": method == "streamGenerateContent",
        "tools": Vec::from_iter(tools), "messages": Vec::from_iter(messages),
    })
}

pub fn events(model: &Value, reply: &Reply) -> Vec<Value> {
    let calls = reply.call.iter().map(|(name, arguments)| {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        json!({"functionCall": {"name": name, "args": arguments}})
    });
    let parts = reply.chunks.iter().map(|text| json!({"text": text})).chain(calls);
    let event = |part| json!({"modelVersion": model, "candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let mut events: Vec<_> = parts.map(event).collect();
    if let Some(last) = events.last_mut() {
        last["candidates"][0]["finishReason"] = "STOP".into();
        last["usageMetadata"] =
            json!({"promptTokenCount": 50, "candidatesTokenCount": 5, "totalTokenCount": 55});
    }
    events
}
