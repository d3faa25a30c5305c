//! Spells a reply as the server-sent events of one API.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{gemini, reply::Reply};

#[derive(Clone, Copy)]
pub enum Dialect {
    /// OpenAI's Chat Completions.
    Chat,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
    /// Google's `streamGenerateContent`.
    Gemini,
}

impl Dialect {
    pub fn events(self, model: &Value, reply: &Reply) -> Vec<Value> {
        let id = Uuid::new_v4().simple().to_string();
        match self {
            Self::Chat => chat(&id, model, reply),
            Self::Messages => messages(&id, model, reply),
            Self::Responses => responses(&id, model, reply),
            Self::Gemini => gemini::events(model, reply),
        }
    }
}

fn chat(id: &str, model: &Value, reply: &Reply) -> Vec<Value> {
    let event = |delta: Value, finish: Option<&str>| {
        json!({
            "id": id, "object": "chat.completion.chunk", "created": 1, "model": model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        })
    };
    let mut events = vec![event(json!({"role": "assistant"}), None)];
    events.extend(reply.chunks.iter().map(|text| event(json!({"content": text}), None)));
    events.extend(reply.call.iter().map(|(name, arguments)| {
        let function = json!({"name": name, "arguments": arguments});
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        event(json!({"tool_calls": [call]}), None)
    }));
    let mut last = event(json!({}), Some(if reply.call.is_some() { "tool_calls" } else { "stop" }));
    last["usage"] = json!({"prompt_tokens": 50, "completion_tokens": 5, "total_tokens": 55});
    events.extend([last, "[DONE]".into()]);
    events
}

fn messages(id: &str, model: &Value, reply: &Reply) -> Vec<Value> {
    let usage = json!({"input_tokens": 50, "output_tokens": 5});
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": usage,
    });
    let (block, reason) = match &reply.call {
        Some((name, _)) => {
            (json!({"type": "tool_use", "id": id, "name": name, "input": {}}), "tool_use")
        }
        None => (json!({"type": "text", "text": ""}), "end_turn"),
    };
    let text = reply.chunks.iter().map(|text| json!({"type": "text_delta", "text": text}));
    let input = reply
        .call
        .iter()
        .map(|(_, arguments)| json!({"type": "input_json_delta", "partial_json": arguments}));
    let mut events = vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
    ];
    events.extend(
        text.chain(input)
            .map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta})),
    );
    events.extend([
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    events
}

fn responses(id: &str, model: &Value, reply: &Reply) -> Vec<Value> {
    let item = |text: &str| match &reply.call {
        Some((name, arguments)) => {
            let (namespace, own) = name.split_once('.').unzip();
            json!({
                "type": "function_call", "id": id, "call_id": id, "namespace": namespace,
                "name": own.unwrap_or(name), "arguments": arguments,
            })
        }
        None => json!({
            "type": "message", "id": id, "role": "assistant",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }),
    };
    let whole = item(&reply.chunks.concat());
    let mut events = vec![
        json!({"type": "response.created", "response": {"id": id, "model": model}}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item("")}),
    ];
    events.extend(reply.chunks.iter().map(|text| {
        json!({
            "type": "response.output_text.delta", "item_id": id, "output_index": 0,
            "content_index": 0, "delta": text,
        })
    }));
    events.extend([
        json!({"type": "response.output_item.done", "output_index": 0, "item": whole}),
        json!({"type": "response.completed", "response": {
            "id": id, "model": model, "status": "completed", "output": [whole],
            "usage": {"input_tokens": 50, "output_tokens": 5, "total_tokens": 55},
        }}),
    ]);
    events
}
