//! Accepts connections and serves them, on the process's one async thread.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tollgate_kernel::{Cancel, Error};

use crate::app::App;
use crate::connections::{Connection, Connections, Phase};
use crate::routes;

/// The time that a connection has to send a request's head, and so also how long an idle one is
/// kept.
const HEAD_TIMEOUT: Duration = Duration::from_secs(15);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 32 << 10;
const LINGER: Duration = Duration::from_secs(1);
/// After shutdown, so that those who wait for a turn are told that it was cancelled.
const GRACE: Duration = Duration::from_millis(200);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);

/// Serves until shutdown. No connection outlasts this call.
pub(crate) fn run(
    listener: std::net::TcpListener,
    app: Arc<App>,
    shutdown: &Cancel,
) -> Result<(), Error> {
    let serving = serve_until(listener, app, shutdown.clone());
    let task = tollgate_executor::handle()?.spawn(serving);
    tollgate_executor::block_on(task)?.map_err(Error::new)?
}

async fn serve_until(
    listener: std::net::TcpListener,
    app: Arc<App>,
    shutdown: Cancel,
) -> Result<(), Error> {
    let listener = TcpListener::from_std(listener).map_err(Error::new)?;
    let mut tasks = JoinSet::new();
    tokio::select! {
        () = accept(listener, app, &mut tasks) => {}
        _ = tollgate_executor::cancelled(&shutdown) => {}
    }
    sleep(GRACE).await;
    tasks.shutdown().await;
    Ok(())
}

async fn accept(listener: TcpListener, app: Arc<App>, tasks: &mut JoinSet<()>) {
    let connections = Connections::new(app.settings.max_connections.get() as usize);
    let router = routes::router(Arc::clone(&app));
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        // A task that has ended stays in the set until it is collected.
        while tasks.try_join_next().is_some() {}
        tasks.spawn(serve(
            stream,
            peer.ip().to_canonical(),
            connections.open(),
            router.clone(),
            Arc::clone(&app),
        ));
        // A request that has arrived is read before a burst of later connections can push it out.
        tokio::task::yield_now().await;
    }
}

/// A connection with or without TLS. As one type, it has the HTTP server compiled once.
trait Transport: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Transport for T {}

/// Serves one connection until it ends or is shed, as it can be during its handshake too.
async fn serve(
    mut stream: TcpStream,
    peer: IpAddr,
    connection: Arc<Connection>,
    router: Router,
    app: Arc<App>,
) {
    _ = stream.set_nodelay(true);
    let has_answered = AtomicBool::new(false);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(peer);
        request.extensions_mut().insert(Arc::clone(&connection));
        let response = router.call(request);
        async {
            let response = response.await;
            has_answered.store(true, Ordering::Relaxed);
            response.map(|response| {
                response.map(|body| Outgoing {
                    body,
                    connection: Arc::clone(&connection),
                })
            })
        }
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(MAX_HEAD_BYTES);
    let serving = async {
        if let Some(mut transport) = transport(&mut stream, &app).await {
            _ = http
                .serve_connection(TokioIo::new(&mut transport), service)
                .await;
            _ = timeout(LINGER, transport.shutdown()).await;
        }
        close(&mut stream).await;
    };
    tokio::select! {
        biased;
        () = connection.until_shed() => {}
        () = serving => return,
    }
    // After an earlier answer, a client could take the refusal for part of it.
    if !has_answered.load(Ordering::Relaxed) && app.tls.is_none() {
        // This waits for nothing, since the descriptor is needed.
        _ = stream.try_write(connection.refusal().as_http().as_bytes());
    }
}

async fn transport<'a>(stream: &'a mut TcpStream, app: &App) -> Option<Box<dyn Transport + 'a>> {
    let Some(tls) = &app.tls else {
        return Some(Box::new(stream));
    };
    // Boxed, so that a connection without TLS does not carry the handshake's state.
    let handshake = Box::pin(tls.accept(stream, &app.inbox));
    Some(Box::new(timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()??))
}

/// Closing on unread bytes sends a reset, which could overtake a refusal.
async fn close(stream: &mut TcpStream) {
    _ = stream.shutdown().await;
    _ = timeout(LINGER, copy(stream, &mut sink())).await;
}

/// A response's body. Its connection is idle again once this has been sent, which for a stream
/// takes a whole turn.
struct Outgoing {
    body: Body,
    connection: Arc<Connection>,
}

impl hyper::body::Body for Outgoing {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        self.connection.enter(Phase::Idle);
    }
}
