//! A push service on loopback that is also the subscribed browser, and takes webhooks too.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    time::UNIX_EPOCH,
};

use atlas_protocol::NotificationState;
use atlas_testkit::{Client, Conversation, Setup, eventually};
use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use p256::{PublicKey, SecretKey, ecdh::diffie_hellman, elliptic_curve::sec1::ToEncodedPoint};
use ring::{aead, hmac, signature};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

/// The browser's keys in the example of RFC 8291, section 5.
const PRIVATE: &str = "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94";
const PUBLIC: &str =
    "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4";
const AUTH: &str = "BTBZMqHH6r4Tts7J_aSIgg";

pub fn keys() -> Value {
    json!({"p256dh": PUBLIC, "auth": AUTH})
}

#[derive(Clone)]
pub struct Posted {
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Default)]
struct Endpoint {
    posted: Vec<Posted>,
    /// The statuses of its next answers. After them it answers 201.
    answers: VecDeque<u16>,
    /// The VAPID key that it was subscribed with.
    key: String,
}

pub struct Service {
    pub origin: String,
    endpoints: Arc<Mutex<HashMap<String, Endpoint>>>,
    held: watch::Sender<Option<&'static str>>,
    _task: JoinSet<()>,
}

impl Service {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (endpoints, (held, holding)) =
            (Arc::<Mutex<HashMap<_, Endpoint>>>::default(), watch::channel(None));
        let all = endpoints.clone();
        let take = async move |uri: Uri, headers, body| {
            let name = &uri.path()[1..];
            let status = {
                let mut endpoints = all.lock().unwrap();
                let endpoint = endpoints.entry(name.to_owned()).or_default();
                endpoint.posted.push(Posted { headers, body });
                endpoint.answers.pop_front().unwrap_or(201)
            };
            drop(holding.clone().wait_for(|held| *held != Some(name)).await);
            let body = json!({"reason": "BadJwtToken", "echo": uri.to_string()}).to_string();
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], body)
        };
        let mut task = JoinSet::new();
        task.spawn(async { axum::serve(listener, Router::new().fallback(take)).await.unwrap() });
        Self { origin, endpoints, held, _task: task }
    }

    pub fn allowed_in(&self, setup: Setup) -> Setup {
        setup.set("notifications.allow", json!([self.origin]))
    }

    pub fn url(&self, name: &str) -> String {
        format!("{}/{name}", self.origin)
    }

    fn endpoint<T>(&self, name: &str, read: impl FnOnce(&mut Endpoint) -> T) -> T {
        read(self.endpoints.lock().unwrap().entry(name.into()).or_default())
    }

    pub async fn subscribe(&self, client: &Client, name: &str) {
        let state: NotificationState = client.call("notifications", json!({})).await;
        self.endpoint(name, |endpoint| endpoint.key = state.key);
        client.call("subscribe", json!({"endpoint": self.url(name), "keys": keys()})).await
    }

    pub fn answer(&self, name: &str, statuses: &[u16]) {
        self.endpoint(name, |endpoint| endpoint.answers.extend(statuses));
    }

    /// Requests at this name get no answer, until another name or none is given.
    pub fn hold(&self, name: Option<&'static str>) {
        self.held.send_replace(name);
    }

    pub fn posted(&self, name: &str) -> Vec<Posted> {
        self.endpoint(name, |endpoint| endpoint.posted.clone())
    }

    pub async fn until_posted(&self, name: &str, count: usize) -> Vec<Posted> {
        eventually(name, async || Some(self.posted(name)).filter(|all| all.len() >= count)).await
    }

    /// Verified and decrypted.
    pub fn pushes(&self, name: &str) -> Vec<Value> {
        let key = self.endpoint(name, |endpoint| endpoint.key.clone());
        let open = |push: &Posted| {
            assert_eq!(verify(&push.headers, &key)["aud"], self.origin);
            assert_eq!(push.headers["content-encoding"], "aes128gcm");
            assert!(push.headers["ttl"].to_str().unwrap().parse::<u32>().unwrap() > 0);
            serde_json::from_slice(&decrypt(&push.body)).unwrap()
        };
        self.posted(name).iter().map(open).collect()
    }

    pub fn about(&self, name: &str, conversation: &Conversation) -> Vec<Value> {
        let path = format!("/c/{}", conversation.id);
        self.pushes(name).into_iter().filter(|push| push["path"] == path).collect()
    }

    pub async fn until_about(&self, name: &str, about: &Conversation, count: usize) -> Vec<Value> {
        eventually(name, async || Some(self.about(name, about)).filter(|it| it.len() >= count))
            .await
    }
}

fn bytes(text: &str) -> Vec<u8> {
    BASE64.decode(text).unwrap()
}

/// Gives the claims of a token that RFC 8292 and Apple's rules accept.
pub fn verify(headers: &HeaderMap, key: &str) -> Value {
    let header = headers["authorization"].to_str().unwrap();
    let (token, named) = header.strip_prefix("vapid t=").unwrap().split_once(", k=").unwrap();
    assert_eq!(named, key);
    let (signed, proof) = token.rsplit_once('.').unwrap();
    let key = signature::UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, bytes(key));
    key.verify(signed.as_bytes(), &bytes(proof)).unwrap();
    let read = |part| serde_json::from_slice::<Value>(&bytes(part)).unwrap();
    let (head, claims) = signed.split_once('.').map(|(a, b)| (read(a), read(b))).unwrap();
    assert_eq!(head["alg"], "ES256");
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert!((now..now + 24 * 3600).contains(&claims["exp"].as_u64().unwrap()));
    let contact = claims["sub"].as_str().unwrap();
    assert!(contact.starts_with("mailto:") || contact.starts_with("https://"));
    assert!(!contact.contains("localhost") && !contact.contains("127.0.0.1"));
    claims
}

/// RFC 8291, on other code than Atlas encrypts with.
fn decrypt(message: &[u8]) -> Vec<u8> {
    let mac = |key: &[u8], parts: &[&[u8]]| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), &parts.concat()).as_ref().to_vec()
    };
    let (salt, size, sender, record) =
        (&message[..16], &message[16..20], &message[21..86], &message[86..]);
    assert!(message[20] == 65 && message.len() <= 4096);
    assert!(u32::from_be_bytes(size.try_into().unwrap()) as usize > record.len());
    let own = SecretKey::from_slice(&bytes(PRIVATE)).unwrap();
    let theirs = PublicKey::from_sec1_bytes(sender).unwrap();
    let shared = diffie_hellman(own.to_nonzero_scalar(), theirs.as_affine());
    let public = own.public_key().to_encoded_point(false);
    let info: [&[u8]; 4] = [b"WebPush: info\0", public.as_bytes(), sender, &[1]];
    let secret = mac(salt, &[&mac(&mac(&bytes(AUTH), &[shared.raw_secret_bytes()]), &info)]);
    let key = mac(&secret, &[b"Content-Encoding: aes128gcm\0\x01"]);
    let nonce = mac(&secret, &[b"Content-Encoding: nonce\0\x01"]);
    let key =
        aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &key[..16]).unwrap());
    let nonce = aead::Nonce::try_assume_unique_for_key(&nonce[..12]).unwrap();
    let mut record = record.to_vec();
    let plain = key.open_in_place(nonce, aead::Aad::empty(), &mut record).unwrap();
    plain.strip_suffix(&[2]).unwrap().to_vec()
}

#[test]
fn it_decrypts_the_example_of_rfc_8291() {
    let message = "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLoc\
                   InmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLV\
                   WGNWQexSgSxsj_Qulcy4a-fN";
    assert_eq!(decrypt(&bytes(message)), b"When I grow up, I want to be a watermelon");
}
