//! Threads over HTTP. Each route is a translation onto one method of the protocol, and AG-UI's onto several. So this
//! crate has no logic of sessions, and decides nothing about access.

mod ag_ui;
mod console;
mod cors;
mod gate;
mod input;
mod openapi;
mod operations;
mod reply;
mod routes;
mod streams;

use std::sync::Arc;

use axum::extract::{RawPathParams, Request, State};
use axum::routing::{get, on, post};
use axum::{Extension, Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tenuto_protocol::{Error, ErrorCode, json, limits};
use tenuto_server::metrics::{self, Front};
use tenuto_server::{Door, Node};
use tower_layer::Layer;

use self::gate::{Gate, Reached};

/// `hosts` are the names by which clients may reach the door, besides its own address. `origins` are the other sites
/// whose pages may call it. Never returns.
pub async fn serve(node: Arc<Node>, door: Door, hosts: Vec<String>, origins: Vec<String>) {
    let router = router(Arc::new(Gate { node, keys: door.keys.clone(), hosts, origins }));
    loop {
        let arrival = door.accept().await;
        let service = TowerToHyperService::new(Extension(Reached(arrival.reached)).layer(router.clone()));
        tokio::spawn(async move {
            let _counted = metrics::count_connection(Front::Http);
            let Some(stream) = arrival.open().await else { return };
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(limits::HTTP_SENDING)
                .max_buf_size(limits::HTTP_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades();
            let _ = connection.await;
        });
    }
}

fn router(gate: Arc<Gate>) -> Router {
    let routes = routes::all();
    let document = json::encode(&openapi::document(&routes));
    let mut router =
        console::routes().merge(operations::routes()).route("/openapi.json", get(async move || reply::json(document)));
    for route in routes {
        let (path, verb) = (route.path, route.verb.clone().try_into().expect("the table has only usual verbs"));
        let route = Arc::new(route);
        let handler = async move |State(gate): State<Arc<Gate>>, path: Result<RawPathParams, _>, request: Request| {
            let served = route.serve(&gate, path, request).await;
            metrics::count_request(route.action.method(), &served);
            served.unwrap_or_else(reply::refusal)
        };
        router = router.route(path, on(verb, handler));
    }
    let run_agent = async |State(gate): State<Arc<Gate>>, request: Request| {
        let served = ag_ui::serve(&gate, request).await;
        metrics::count_request("ag-ui", &served);
        served.unwrap_or_else(reply::refusal)
    };
    let refuse = |code, message| async move || reply::refusal(Error::new(code, message));
    router
        .route(ag_ui::PATH, post(run_agent))
        .fallback(refuse(ErrorCode::RouteNotFound, "There is no such route. /openapi.json lists them."))
        .method_not_allowed_fallback(refuse(ErrorCode::MethodNotAllowed, "This route takes another verb. See `Allow`."))
        .layer(middleware::from_fn_with_state(gate.clone(), gate::guard))
        .with_state(gate)
}
