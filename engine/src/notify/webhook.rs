//! Webhooks, in Atlas's own JSON or in the form that a service takes.

use atlas_model::Result;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::{HeaderMap, Request};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::{EgressPolicy, Notification, Notifier, post::Failure};

/// A configured webhook. It has no `Debug`, because its URL and headers are secrets.
pub struct Webhook {
    pub name: String,
    pub url: Url,
    pub format: WebhookFormat,
    pub headers: HeaderMap,
    /// The names of the users whose conversations it reports.
    pub users: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    #[default]
    Json,
    Ntfy,
    Slack,
    Discord,
}

impl Webhook {
    /// A target for each user, with that user's name. Instances with the same URL share a target.
    pub(super) fn targets(&self) -> impl Iterator<Item = (String, String)> {
        self.users.iter().map(|user| {
            let hash = Sha256::digest(format!("{} {user}", self.url));
            (BASE64_STANDARD.encode(hash), user.clone())
        })
    }

    /// Builds the request. A title is a user's or an agent's text, so it must not mention anyone or
    /// become markup.
    fn request(&self, message: &Notification, link: &str) -> http::Result<Request<Vec<u8>>> {
        let Notification { id, event, conversation, user, title, status, .. } = message;
        let request = Request::post(self.url.as_str());
        let as_json = |request: http::request::Builder, body: serde_json::Value| {
            request.header("content-type", "application/json").body(body.to_string().into())
        };
        let mut request = match self.format {
            WebhookFormat::Json => {
                let body = json!({
                    "id": id, "event": event, "conversation": conversation, "user": user,
                    "title": title, "status": status, "url": link,
                });
                as_json(request, body)
            }
            WebhookFormat::Ntfy => request
                .header("title", format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(title)))
                .header("click", link)
                .header("priority", if *event == "asking" { "high" } else { "default" })
                .body(status.as_bytes().into()),
            WebhookFormat::Slack => {
                let title = title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                // The services that imitate Slack's hook take a bare @channel for a mention.
                let text = format!("{status}: <{link}|{}>", title.replace('@', "@\u{200b}"));
                as_json(request, json!({"text": text, "unfurl_links": false}))
            }
            WebhookFormat::Discord => {
                let title = title.replace('`', "'");
                let content = format!("{status}: `{title}`\n<{link}>");
                as_json(request, json!({"content": content, "allowed_mentions": {"parse": []}}))
            }
        }?;
        request.headers_mut().extend(self.headers.clone());
        Ok(request)
    }
}

impl Notifier {
    pub(super) async fn call(&self, hook: &Webhook, message: &Notification) -> Result<(), Failure> {
        let link = self.http_client.address.origin().ascii_serialization() + &message.path();
        let who = format!("The webhook `{}`", hook.name);
        let answer = self.post(&who, hook.request(message, &link), EgressPolicy::Anywhere).await?;
        match answer.status() {
            status if status.is_success() => Ok(()),
            // Its body may repeat the URL.
            status => Err(Failure::of_answer(format!("{who} answered {status}."), &answer)),
        }
    }
}
