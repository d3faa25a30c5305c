//! Web Push: a message encrypted for one browser (RFC 8291), and signed for its service (RFC 8292).

use atlas_model::{
    Result,
    timing::{NOTIFICATION_LIFETIME, VAPID_PERIOD, as_millis, now},
};
use atlas_protocol::{ConversationId, Error, LoginId, PushKeys};
use atlas_store::{Endpoint, StoreError};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use http::{Request, StatusCode};
use p256::{
    PublicKey,
    ecdsa::{Signature, SigningKey, signature::Signer},
    elliptic_curve::rand_core::OsRng,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;
use web_push_native::Auth;

use super::{Notification, Notifier, egress, post::Failure};

/// The contact of an Atlas with no public name. Apple refuses a missing or local one.
const NO_CONTACT: &str = "mailto:atlas@example.com";
const LOCAL_NAMES: [&str; 9] =
    ["arpa", "example", "home", "internal", "invalid", "lan", "local", "localhost", "test"];

/// The largest message that every service must take.
const RECORD_BYTES: u32 = 4096;

pub struct Key(SigningKey);

impl Key {
    pub fn public(&self) -> String {
        BASE64.encode(self.0.verifying_key().to_encoded_point(false))
    }

    /// The `Authorization` header of a push. Apple asks for at most one new token an hour. A
    /// signature is a function of its text, so all instances make the same token throughout a
    /// period.
    fn authorization(&self, endpoint: &Url, contact: &str, now: i64) -> String {
        let period = as_millis(VAPID_PERIOD);
        let expires = (now / period + 3) * period / 1000;
        let audience = endpoint.origin().ascii_serialization();
        let parts = [
            json!({"typ": "JWT", "alg": "ES256"}),
            json!({"aud": audience, "exp": expires, "sub": contact}),
        ];
        let text = parts.map(|part| BASE64.encode(part.to_string())).join(".");
        let signature: Signature = self.0.sign(text.as_bytes());
        format!("vapid t={text}.{}, k={}", BASE64.encode(signature.to_bytes()), self.public())
    }
}

pub fn read_keys(keys: &PushKeys) -> Result<(PublicKey, Auth)> {
    let bytes = |text: &str| BASE64.decode(text.trim_end_matches('=')).unwrap_or_default();
    let public = PublicKey::from_sec1_bytes(&bytes(&keys.p256dh))
        .map_err(|_| Error::bad_request("`keys.p256dh` is not a P-256 point in base64url."))?;
    let auth = Auth::from_exact_iter(bytes(&keys.auth))
        .ok_or_else(|| Error::bad_request("`keys.auth` is not 16 bytes in base64url."))?;
    Ok((public, auth))
}

fn encrypt(message: &Notification, keys: &PushKeys) -> Result<Vec<u8>, Failure> {
    let (public, auth) = read_keys(keys).map_err(Failure::permanent)?;
    let Notification { id, event, title, status, detail, .. } = message;
    let body = if detail.is_empty() { (*status).into() } else { format!("{status}: {detail}") };
    let text =
        json!({"id": id, "event": event, "title": title, "body": body, "path": message.path()});
    let mut sealed = web_push_native::encrypt(text.to_string().into(), &public, &auth)
        .map_err(|error| Failure::permanent(format!("The push cannot be encrypted: {error}.")))?;
    // The crate states the record's exact size in the header, and RFC 8291 asks for a greater one.
    sealed[16..20].copy_from_slice(&RECORD_BYTES.to_be_bytes());
    Ok(sealed)
}

/// The name by which a service replaces a push that it still holds. It has 32 characters, the most
/// that RFC 8030 allows, and is salted with the browser's secret, so the service learns no id.
fn topic(conversation: ConversationId, keys: &PushKeys) -> String {
    BASE64.encode(&Sha256::digest(format!("{}{conversation}", keys.auth))[..24])
}

fn contact(configured: Option<&Url>, address: &Url) -> String {
    let name = address.domain().filter(|name| {
        name.trim_end_matches('.').rsplit_once('.').is_some_and(|it| !LOCAL_NAMES.contains(&it.1))
    });
    let own = name.map(|name| format!("https://{name}"));
    configured.map(Url::to_string).or(own).unwrap_or_else(|| NO_CONTACT.into())
}

impl Notifier {
    pub(super) async fn key(&self) -> Result<&Key, StoreError> {
        let load = async || {
            let secret = match self.store.push_key().await? {
                Some(secret) => secret,
                None => {
                    let new = SigningKey::random(&mut OsRng).to_bytes().to_vec();
                    self.store.offer_push_key(new).await?
                }
            };
            SigningKey::from_slice(&secret).map(Key).map_err(|_| StoreError::Damaged("a push key"))
        };
        self.key.get_or_try_init(load).await
    }

    /// Sends a push to a login, or gives `None` if that has no subscription.
    pub(super) async fn push(
        &self,
        login: LoginId,
        message: &Notification,
    ) -> Option<Result<(), Failure>> {
        Some(match self.store.endpoint(login).await {
            Ok(endpoint) => self.push_to(login, endpoint?, message).await,
            Err(error) => Err(unavailable(error)),
        })
    }

    async fn push_to(
        &self,
        login: LoginId,
        to: Endpoint,
        message: &Notification,
    ) -> Result<(), Failure> {
        let (url, policy) =
            egress::check_endpoint(&to.url, &self.settings.allowed).map_err(Failure::permanent)?;
        let contact = contact(self.settings.contact.as_ref(), &self.http_client.address);
        let key = self.key().await.map_err(unavailable)?;
        let mut request = Request::post(url.as_str())
            .header("authorization", key.authorization(&url, &contact, now()))
            .header("content-encoding", "aes128gcm")
            .header("content-type", "application/octet-stream")
            .header("ttl", NOTIFICATION_LIFETIME.as_secs())
            .header("urgency", "high");
        if let Some(conversation) = message.conversation {
            request = request.header("topic", topic(conversation, &to.keys));
        }
        let request = request.body(encrypt(message, &to.keys)?);
        let who = format!("The push service {}", url.host_str().unwrap_or_default());
        let answer = self.post(&who, request, policy).await?;
        match answer.status() {
            status if status.is_success() => Ok(()),
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                self.store.remove_endpoint(login, Some(to.url)).await.map_err(unavailable)?;
                Err(Failure::permanent(format!(
                    "{who} has ended this device's subscription. Turn notifications on again."
                )))
            }
            status => {
                let cause = format!("{who} answered {status}{}.", reason(answer.body()));
                Err(Failure::of_answer(cause, &answer))
            }
        }
    }
}

fn unavailable(error: StoreError) -> Failure {
    Failure::transient(Error::from(error))
}

/// Apple's word for a refusal, such as `BadJwtToken`. Nothing else of an answer is passed on.
fn reason(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let is_word = |text: &&str| text.len() < 40 && text.chars().all(|c| c.is_ascii_alphabetic());
    body["reason"].as_str().filter(is_word).map(|word| format!(" ({word})")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contact_is_never_a_local_name() {
        let of = |address: &str| contact(None, &address.parse().unwrap());
        assert_eq!(of("https://atlas.example.org:8443"), "https://atlas.example.org");
        for local in ["http://localhost:1", "http://127.0.0.1", "https://mac.local", "https://mac"]
        {
            assert_eq!(of(local), NO_CONTACT);
        }
    }

    #[test]
    fn a_token_changes_only_every_few_hours_and_expires_within_a_day() {
        const HOUR: i64 = 3_600_000;
        let key = Key(SigningKey::random(&mut OsRng));
        let at = |now| key.authorization(&"https://push.example/a".parse().unwrap(), "", now);
        assert_eq!(at(0), at(5 * HOUR));
        for now in (0..24).map(|hours| hours * HOUR) {
            let claims = BASE64.decode(at(now).split('.').nth(1).unwrap()).unwrap();
            let expires =
                serde_json::from_slice::<Value>(&claims).unwrap()["exp"].as_i64().unwrap();
            assert!((6 * HOUR..20 * HOUR).contains(&(expires * 1000 - now)));
        }
    }
}
