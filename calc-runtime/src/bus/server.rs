//! Binding the ports, and putting the routes together.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{any, get};
use calc_core::{Error, ErrorCode, Result, Store};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::failure::Failure;
use super::guard::{self, Guard};
use super::housekeeping::{self, HousekeepingGuard};
use super::hub::Hub;
use super::local::Local;
use super::token::{bus_token, url_encoded};
use super::{BUS, MAX_MESSAGE_BYTES, board, events, metrics, socket};

const DEFAULT_HTTP: &str = "127.0.0.1:8600";
const DEFAULT_WS_PORT: u16 = 7890;
/// A connection that sends no request for this long is closed.
const IDLE: Duration = Duration::from_secs(75);

/// Options for a [`Server`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Serve {
    /// `HOST:PORT`, or a port on loopback. The default is `127.0.0.1:8600`.
    pub http: Option<String>,
    /// The same for WebSockets. The default is port 7890 of the HTTP host, if it is free.
    pub ws: Option<String>,
    /// Asks for no token. Loopback only.
    pub no_auth: bool,
    /// Host names, besides `localhost`, that the server may be reached by.
    pub allowed_hosts: Vec<String>,
}

/// Where a server listens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Addresses {
    /// Such as `http://127.0.0.1:8600`.
    pub http: String,
    /// Such as `ws://127.0.0.1:7890`.
    pub ws: String,
}

/// The bus and the web board of one store.
#[derive(Debug)]
pub struct Server {
    hub: Hub,
    guard: Arc<Guard>,
    http: TcpListener,
    ws: Option<TcpListener>,
    addresses: Addresses,
    _housekeeping: HousekeepingGuard,
}

fn resolve(typed: &str) -> Result<SocketAddr> {
    let bare = typed.trim().rsplit("://").next().unwrap_or_default().trim_end_matches('/');
    let found = match bare.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Some(SocketAddr::from(([127, 0, 0, 1], port))),
        Err(_) => bare.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6)),
    };
    found.ok_or_else(|| {
        Error::invalid(format!("{typed:?} is not an address"), "Write it as 127.0.0.1:8600.")
    })
}

/// The listener, and the address that this machine reaches it at.
fn listen(address: SocketAddr, flag: &str) -> Result<(TcpListener, SocketAddr)> {
    let bind = || {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let mut bound = listener.local_addr()?;
        match bound {
            _ if !bound.ip().is_unspecified() => {}
            SocketAddr::V4(_) => bound.set_ip(std::net::Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => bound.set_ip(std::net::Ipv6Addr::LOCALHOST.into()),
        }
        Ok((listener, bound))
    };
    bind().map_err(|cause: std::io::Error| {
        let hint = format!("Choose another address with {flag}; port 0 takes any that is free.");
        Error::new(ErrorCode::System, format!("could not listen on {address}: {cause}"), hint)
            .caused_by(cause)
    })
}

async fn accept(listener: tokio::net::TcpListener, router: Router) {
    let mut http = hyper::server::conn::http1::Builder::new();
    // With `half_close`, a post is still stored if its sender hangs up without reading the answer.
    http.half_close(true).timer(TokioTimer::new()).header_read_timeout(IDLE);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                let service = TowerToHyperService::new(router.clone());
                tokio::spawn(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
            }
            // Such as having no file descriptor to spare.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

impl Server {
    /// Takes the ports for the store of the project that holds `folder`.
    pub fn bind(store: &Store, folder: &Path, options: &Serve) -> Result<Self> {
        let local = Local::find(folder)?;
        let http = resolve(options.http.as_deref().unwrap_or(DEFAULT_HTTP))?;
        let ws = options.ws.as_deref().map(resolve).transpose()?;
        let is_open = |address: &SocketAddr| !address.ip().is_loopback();
        if options.no_auth && (is_open(&http) || ws.as_ref().is_some_and(is_open)) {
            let hint = "Leave out --no-auth, or listen on 127.0.0.1.";
            return Err(Error::invalid("--no-auth is for loopback only", hint));
        }
        let token = (!options.no_auth).then(|| bus_token(&local.project)).transpose()?;
        let (listener, bound) = listen(http, "--http")?;
        let ws = match ws {
            Some(ws) if ws == bound || (ws == http && ws.port() != 0) => None,
            Some(ws) => Some(listen(ws, "--ws")?),
            None if http.port() == 0 => None,
            // The HTTP port takes WebSockets too, so another project's bus is no obstacle.
            None => listen(SocketAddr::new(http.ip(), DEFAULT_WS_PORT), "--ws").ok(),
        };
        let addresses = Addresses {
            http: format!("http://{bound}"),
            ws: ws.as_ref().map_or(format!("ws://{bound}/ws"), |(_, ws)| format!("ws://{ws}")),
        };
        let hub = Hub::start(store.acting_as(BUS), local)?;
        Ok(Self {
            _housekeeping: housekeeping::start(hub.clone(), addresses.clone())?,
            hub,
            guard: Arc::new(Guard { token, hosts: options.allowed_hosts.clone() }),
            http: listener,
            ws: ws.map(|(listener, _)| listener),
            addresses,
        })
    }

    /// Where it listens, with the real ports.
    pub fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    /// The web board's link. The token is in its fragment, which a browser sends to nobody.
    pub fn board_link(&self) -> String {
        let token = self.guard.token.as_ref().map(|token| format!("#token={}", url_encoded(token)));
        format!("{}/{}", self.addresses.http, token.unwrap_or_default())
    }

    /// Guards `private` with the token, and both with everything else.
    fn router(&self, private: Router<Hub>, public: Router<Hub>) -> Router {
        private
            .route_layer(from_fn_with_state(self.guard.clone(), guard::require_token))
            .merge(public)
            .fallback(async || {
                let hint = "docs/bus.md lists the paths.";
                Failure::from(Error::new(ErrorCode::NotFound, "there is no such path", hint))
            })
            .layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
            .layer(from_fn_with_state(self.guard.clone(), guard::screen))
            .with_state(self.hub.clone())
    }

    /// Serves until the process gets SIGINT or SIGTERM.
    pub fn run(self) -> Result<()> {
        let run = || {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            let runtime = builder.max_blocking_threads(16).enable_all().build()?;
            let api = Router::new()
                .route("/events", get(events::get).post(events::post))
                .route("/metrics", get(metrics::get))
                .route("/ws", any(socket::upgrade));
            let http = (
                &self.http,
                self.router(
                    api.merge(board::routes(&self.hub.feed.cursor_map.local.project)),
                    board::pages(),
                ),
            );
            let ws = self.ws.as_ref().map(|listener| {
                let sockets = ["/", "/ws"]
                    .into_iter()
                    .fold(Router::new(), |router, path| router.route(path, any(socket::upgrade)));
                (listener, self.router(sockets, Router::new()))
            });
            let served = runtime.block_on(async {
                for (listener, router) in [http].into_iter().chain(ws) {
                    let listener = tokio::net::TcpListener::from_std(listener.try_clone()?)?;
                    tokio::spawn(accept(listener, router));
                }
                let mut terminate = signal(SignalKind::terminate())?;
                tokio::select! {
                    interrupt = tokio::signal::ctrl_c() => interrupt,
                    _ = terminate.recv() => Ok(()),
                }
            });
            runtime.shutdown_background();
            served
        };
        run().map_err(|cause: std::io::Error| {
            Error::new(ErrorCode::System, format!("could not serve: {cause}"), "Try again.")
                .caused_by(cause)
        })
    }
}
