//! The page of metrics that Prometheus reads. It asks the database nothing.

use atlas_host::Load;
use atlas_system::metrics::METRICS;
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{gauge::ConstGauge, info::Info},
    registry::Registry,
};

use crate::hosts::Hosts;

pub const METRICS_TYPE: &str = prometheus_text::CONTENT_TYPE;

fn register_load(load: Load, to: &mut Registry) {
    for (name, help, value) in [
        ("turns_running", "Turns that are running", load.turns),
        ("agents", "Agents that count against max_agents", load.agents),
        ("max_agents", "The most agents that may live at once", load.max_agents),
        ("waiting_for_room", "Conversations that wait for room under max_agents", load.waiting),
        ("disk_full", "1 while the data folder's disk is full", load.disk_full.into()),
    ] {
        to.register(name, help, ConstGauge::new(value));
    }
    let help = "The time until keepers end their agents, unless the lease is renewed";
    to.register("lease_remaining_seconds", help, ConstGauge::new(load.lease.as_secs_f64()));
}

/// The page of metrics, with what only the server knows: its build and its viewers.
pub fn metrics_page(hosts: &Hosts, build: &'static str, viewers: usize) -> String {
    let mut registry = Registry::default();
    let atlas = registry.sub_registry_with_prefix("atlas");
    let labels = [("version", env!("CARGO_PKG_VERSION")), ("build", build)];
    atlas.register("build", "The version, and the build of its page", Info::new(labels));
    atlas.register("viewers", "Open WebSockets and long polls", ConstGauge::new(viewers));
    METRICS.register(atlas);
    if let Some(host) = &hosts.here {
        register_load(host.load(), atlas);
    }
    METRICS.register_process(registry.sub_registry_with_prefix("process"));
    let mut page = String::new();
    prometheus_text::encode(&mut page, &registry).expect("a string takes any text");
    page
}
