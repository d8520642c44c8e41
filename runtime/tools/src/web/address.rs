//! Which addresses are on the public internet.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use url::{Host, Url};

/// The ranges that lead to this machine, to its network or to nowhere. IPv6 outside `2000::/3` is not public either.
static INSIDE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = [
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        // Azure serves a machine's own configuration here.
        "168.63.129.16/32",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.168.0.0/16",
        "198.18.0.0/15",
        "224.0.0.0/3",
        // Teredo and 6to4 carry an IPv4 address, which may be any.
        "2001::/32",
        "2002::/16",
    ];
    ranges.iter().filter_map(|range| range.parse().ok()).collect()
});

pub(crate) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V6(address) => match address.segments() {
            // A NAT64 gateway passes this on to the IPv4 address in it.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            [0x2000..=0x3fff, ..] => !INSIDE.iter().any(|range| range.contains(&IpAddr::V6(address))),
            _ => false,
        },
        address => !INSIDE.iter().any(|range| range.contains(&address)),
    }
}

/// The address that a URL's host stands for, if that is known without asking a name server.
pub(crate) fn known_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(name) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
            Some(Ipv4Addr::LOCALHOST.into())
        }
        Host::Domain(_) => None,
    }
}

pub(crate) async fn addresses_of(url: &Url) -> io::Result<Vec<SocketAddr>> {
    let url = url.clone();
    tokio::task::spawn_blocking(move || url.socket_addrs(|| None)).await?
}
