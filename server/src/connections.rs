//! Accepts connections, and keeps slow or idle ones from shutting anyone out.
//!
//! At the limit a newcomer, which may bring a Stop, takes the place of the connection that has gone
//! longest without a request. One that becomes a WebSocket leaves this count for that of the feeds.

use std::{
    convert::Infallible,
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use atlas_protocol::limits::HEADER_BYTES;
use axum::{Router, body::Body, extract::Request, serve::Listener};
use futures::{StreamExt, stream};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::TcpListener,
    task::JoinHandle,
    time::{Instant, timeout_at},
};

struct Connection {
    task: JoinHandle<()>,
    /// The number of its last request, in one count of all connections and requests.
    last_used: Arc<AtomicU64>,
}

/// Keeps `most` connections, and gives each request's headers and body `wait` to arrive.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    most: usize,
    wait: Duration,
) -> Infallible {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(wait).max_buf_size(HEADER_BYTES);
    let (mut open, uses) = (Vec::new(), Arc::new(AtomicU64::new(0)));
    loop {
        let (socket, _) = Listener::accept(&mut listener).await;
        if let Err(error) = socket.set_nodelay(true) {
            tracing::debug!("Cannot set TCP_NODELAY: {error}");
        }
        make_room(&mut open, most).await;
        let last_used = Arc::new(AtomicU64::new(uses.fetch_add(1, Relaxed)));
        let (router, uses, used) =
            (TowerToHyperService::new(router.clone()), uses.clone(), last_used.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            used.store(uses.fetch_add(1, Relaxed), Relaxed);
            router.call(request.map(|body| within(wait, Body::new(body))))
        });
        let serving = http.serve_connection(TokioIo::new(socket), service).with_upgrades();
        let task = tokio::spawn(async {
            if let Err(error) = serving.await {
                tracing::debug!("A connection has failed: {error}");
            }
        });
        open.push(Connection { task, last_used });
    }
}

async fn make_room(open: &mut Vec<Connection>, most: usize) {
    open.retain(|connection| !connection.task.is_finished());
    if open.len() >= most
        && let Some(stalest) = (0..open.len()).min_by_key(|&i| open[i].last_used.load(Relaxed))
    {
        let task = open.swap_remove(stalest).task;
        task.abort();
        // Only then is its descriptor free.
        task.await.unwrap_or_else(drop);
    }
}

fn within(wait: Duration, body: Body) -> Body {
    let deadline = Instant::now() + wait;
    Body::from_stream(stream::try_unfold(body.into_data_stream(), move |mut chunks| async move {
        let late = |_| io::Error::other(format!("it did not arrive within {wait:?}"));
        let chunk = timeout_at(deadline, chunks.next()).await.map_err(late)?;
        io::Result::Ok(chunk.transpose().map_err(io::Error::other)?.map(|chunk| (chunk, chunks)))
    }))
}

#[cfg(test)]
mod tests {
    use axum::routing::post;
    use tokio::{io::AsyncReadExt, net::TcpStream, time::timeout};

    use super::*;

    #[tokio::test]
    async fn a_request_whose_headers_or_body_never_end_loses_its_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let router = Router::new().route("/", post(async |body: String| body));
        tokio::spawn(serve(listener, router, 10, Duration::from_millis(100)));
        for (request, answer) in [
            ("", ""),
            ("POST / HTTP/1.1\r\n", ""),
            ("POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\nhalf", "did not arrive within 100ms"),
        ] {
            // Without yielding, so that the request is there before the server's clock starts.
            let mut socket = std::net::TcpStream::connect(address).unwrap();
            io::Write::write_all(&mut socket, request.as_bytes()).unwrap();
            socket.set_nonblocking(true).unwrap();
            let mut socket = TcpStream::from_std(socket).unwrap();
            let mut heard = String::new();
            let closed = timeout(atlas_testkit::PATIENCE, socket.read_to_string(&mut heard));
            closed.await.unwrap().unwrap();
            assert!(heard.ends_with(answer), "{heard}");
        }
    }
}
