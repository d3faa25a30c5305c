//! The address at which browsers find this Atlas.

use std::{
    fmt, fs,
    io::ErrorKind,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    str::FromStr,
};

use anyhow::{Context, Result, ensure};
use atlas_app::api::Site;
use url::{Host, Position, Url};

/// The file in the data folder by which `atlas login-link` learns the server's address.
const FILE: &str = "address";

/// A scheme, a host and a port. It displays as browsers write an `Origin`.
#[derive(Clone, PartialEq)]
pub struct Address(Url);

impl Address {
    /// The address of a listener. No browser can open a wildcard, so that stands for this machine.
    pub fn of_listener(mut listener: SocketAddr) -> Result<Self> {
        match listener.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => listener.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => listener.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        format!("http://{}", SocketAddr::new(listener.ip(), listener.port())).parse()
    }

    pub fn remember(&self, data_dir: &Path) -> Result<()> {
        let (draft, file) = (data_dir.join(FILE).with_extension("new"), data_dir.join(FILE));
        fs::write(&draft, format!("{self}\n"))
            .and_then(|()| fs::rename(&draft, &file))
            .with_context(|| format!("Cannot write {}", file.display()))
    }

    pub fn remembered(data_dir: &Path) -> Result<Option<Self>> {
        let file = data_dir.join(FILE);
        match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => (text.map_err(Into::into).and_then(|text| text.parse().map(Some)))
                .with_context(|| format!("Cannot read {}", file.display())),
        }
    }

    pub fn login_link(&self, secret: &str) -> String {
        format!("{self}/login?link={secret}")
    }

    pub fn site(&self) -> Site {
        let here = |ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified();
        let loopback = self.0.host().is_some_and(|host| match host {
            Host::Domain(name) => {
                name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
            }
            Host::Ipv4(ip) => here(ip.into()),
            Host::Ipv6(ip) => here(ip.into()),
        });
        let loopback_port = self.0.port_or_known_default().filter(|_| loopback);
        Site { address: self.to_string(), loopback_port }
    }

    pub fn url(&self) -> Url {
        self.0.clone()
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// The host and port, as in a `Host` header.
    pub fn authority(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    pub fn port(&self) -> Option<u16> {
        self.0.port()
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let example = "such as https://atlas.example.com or http://192.168.1.20:7420";
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = Self(url.with_context(|| format!("Give an http or https URL, {example}."))?);
        ensure!(
            address.0.as_str() == format!("{address}/"),
            "Atlas serves from the root of its address. Give only a scheme, a host and a port, \
             {example}."
        );
        Ok(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.0.scheme(), self.authority())
    }
}
