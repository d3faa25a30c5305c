//! The HTTP client, for notifications and for the script commands. It follows no redirect, and
//! uses no proxy.

use std::{io, sync::OnceLock, time::Duration};

use anyhow::{Context, Result};
use atlas_engine::EgressPolicy;
use axum::{
    body::Body,
    http::{HeaderValue, Request, Response, header::USER_AGENT},
};
use futures::{FutureExt, StreamExt, future::BoxFuture};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector};
use hyper_util::{
    client::legacy::{
        Client,
        connect::{HttpConnector, dns::Name},
    },
    rt::TokioExecutor,
};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier, crypto::ring};
use tokio::{net::lookup_host, task::spawn_blocking};

const CONNECT_WAIT: Duration = Duration::from_secs(10);
/// What is read of a service's answer.
const ANSWER_BYTES: usize = 4096;

/// Sends a request on a connection of its own, so that nothing is held between two.
pub async fn send(request: Request<Vec<u8>>, policy: EgressPolicy) -> Result<Response<Body>> {
    let resolver = tower::service_fn(move |name: Name| async move {
        let mut addresses: Vec<_> = lookup_host((name.as_str(), 0)).await?.collect();
        addresses.retain(|address| policy.allows(address.ip()));
        match addresses.is_empty() {
            true => Err(io::Error::other("it has no public address")),
            false => Ok(addresses.into_iter()),
        }
    });
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_WAIT));
    let tls = match request.uri().scheme_str() {
        Some("https") => spawn_blocking(system_trust).await??,
        _ => tls()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth(),
    };
    let client = Client::builder(TokioExecutor::new())
        .pool_max_idle_per_host(0)
        .build(HttpsConnector::from((tcp, tls)));
    let mut request = request.map(Body::from);
    let atlas = HeaderValue::from_static(concat!("atlas/", env!("CARGO_PKG_VERSION")));
    request.headers_mut().entry(USER_AGENT).or_insert(atlas);
    Ok(client.request(request).await?.map(Body::new))
}

#[expect(deprecated, reason = "the database driver has brought ring in already")]
fn tls() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    let builder = ClientConfig::builder_with_provider(ring::default_provider().into());
    Ok(builder.with_safe_default_protocol_versions()?)
}

/// The system's root certificates, read at first need: a server that sends nothing holds none.
fn system_trust() -> Result<ClientConfig> {
    static TRUST: OnceLock<ClientConfig> = OnceLock::new();
    if let Some(trust) = TRUST.get() {
        return Ok(trust.clone());
    }
    let roots = tls()?.with_native_roots();
    let roots = roots.ok().context("this system has no root certificates")?;
    Ok(TRUST.get_or_init(|| roots.with_no_client_auth()).clone())
}

/// Sends a notification's request for the engine, and gives the start of the answer.
pub fn post(
    request: Request<Vec<u8>>,
    policy: EgressPolicy,
) -> BoxFuture<'static, Result<Response<Vec<u8>>, String>> {
    let answer = async move {
        let answer = send(request, policy).await.map_err(|error| error.root_cause().to_string())?;
        let (head, body) = answer.into_parts();
        let (mut chunks, mut start) = (body.into_data_stream(), Vec::new());
        // A success is known by its status, and must not be undone by a slow body.
        while !head.status.is_success()
            && start.len() < ANSWER_BYTES
            && let Some(Ok(chunk)) = chunks.next().await
        {
            start.extend(chunk);
        }
        Ok(Response::from_parts(head, start))
    };
    answer.boxed()
}

#[tokio::test]
async fn a_name_that_leads_to_this_machine_is_not_public() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://localhost:{}/", listener.local_addr().unwrap().port());
    let request = || Request::post(&url).body(Vec::new()).unwrap();
    let site = axum::Router::new().fallback(async || "here");
    tokio::select! {
        _ = axum::serve(listener, site).into_future() => unreachable!(),
        () = async {
            assert_eq!(post(request(), EgressPolicy::Public).await.unwrap_err(), "it has no public address");
            assert_eq!(post(request(), EgressPolicy::Anywhere).await.unwrap().status(), 200);
        } => {}
    }
}
