//! Which addresses a push may go to. A user names the endpoint, so it must not lead to the
//! server's own machine or network.

use std::{net::IpAddr, sync::LazyLock};

use atlas_model::Result;
use atlas_protocol::Error;
use ipnet::IpNet;
use url::{Host, Origin, Url};

/// The blocks that are not for hosts on the internet, and the tunnels that wrap an IPv4 address.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let blocks = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12
                  192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15
                  198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
                  ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    blocks.split_whitespace().map(|block| block.parse().expect("a block")).collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EgressPolicy {
    Public,
    /// Any address, for one that whoever runs Atlas has named.
    Anywhere,
}

impl EgressPolicy {
    /// Whether a connection may go to this address. It is asked as each one is made, so a name that
    /// changes its address after a check gains nothing.
    pub fn allows(self, address: IpAddr) -> bool {
        let address = match address {
            // On a network with only IPv6, NAT64 carries each IPv4 address in this form.
            IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
                IpAddr::V4((v6.to_bits() as u32).into())
            }
            _ => address.to_canonical(),
        };
        self == Self::Anywhere || !SPECIAL.iter().any(|block| block.contains(&address))
    }
}

/// Checks an endpoint, as far as that can be done before its name is resolved.
pub fn check_endpoint(endpoint: &str, allowed: &[Origin]) -> Result<(Url, EgressPolicy)> {
    let url = Url::parse(endpoint)
        .map_err(|error| Error::bad_request(format!("The endpoint is not a URL: {error}.")))?;
    let plain = url.username().is_empty() && url.password().is_none();
    let public = match url.host() {
        Some(Host::Domain(_)) => true,
        Some(Host::Ipv4(address)) => EgressPolicy::Public.allows(address.into()),
        Some(Host::Ipv6(address)) => EgressPolicy::Public.allows(address.into()),
        None => false,
    };
    if plain && allowed.contains(&url.origin()) && !url.cannot_be_a_base() {
        Ok((url, EgressPolicy::Anywhere))
    } else if plain && public && url.scheme() == "https" && url.port().is_none() {
        Ok((url, EgressPolicy::Public))
    } else {
        Err(Error::bad_request(
            "A push endpoint must be https on port 443 at a public address, with no user name. \
             Other services can be named in `notifications.allow` in the config file.",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_internets_addresses_are_public() {
        let private = "0.0.0.0 10.1.2.3 100.100.1.1 127.0.0.1 127.9.9.9 169.254.1.1 172.31.255.255
                       192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1
                       ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2002:7f00:1:: fd00::1
                       fe80::1 fec0::1 ff02::1";
        let public = "17.0.0.1 100.128.0.1 172.32.0.1 223.255.255.255 2a00::1 ::ffff:17.0.0.1
                      64:ff9b::17.0.0.1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(
                    EgressPolicy::Public.allows(address.parse().unwrap()),
                    expected,
                    "{address}"
                );
                assert!(EgressPolicy::Anywhere.allows(address.parse().unwrap()));
            }
        }
    }

    #[test]
    fn an_endpoint_is_public_https_unless_its_whole_origin_is_allowed() {
        let allowed = [Url::parse("http://127.0.0.1:9000").unwrap().origin()];
        let policy = |endpoint| check_endpoint(endpoint, &allowed).ok().map(|(_, policy)| policy);
        assert_eq!(policy("https://push.example/a?b"), Some(EgressPolicy::Public));
        assert_eq!(policy("https://push.example:443/a"), Some(EgressPolicy::Public));
        assert_eq!(policy("http://127.0.0.1:9000/a"), Some(EgressPolicy::Anywhere));
        let refused = "http://push.example/ https://push.example:22/ https://me@push.example/
                       http://127.0.0.1:9001/ https://127.0.0.1:9000/ http://127.0.0.1:9000@push.example/
                       https://127.1/ https://2130706433/ https://0x7f.0.0.1/ https://[::1]/
                       https://[::ffff:10.0.0.1]/ blob:http://127.0.0.1:9000/a file:///a push.example";
        for endpoint in refused.split_whitespace() {
            assert_eq!(policy(endpoint), None, "{endpoint}");
        }
    }
}
