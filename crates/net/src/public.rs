//! Requests to an address that a stranger chose, which must not reach the operator's own network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, RequestBuilder};
use url::{Host, Url};

use crate::client::{ConnectionSettings, Route};

const NOT_PUBLIC: &str = "its address is on this machine or a private network";

/// What IANA reserves in IPv4, as a network and the length of its prefix.
const RESERVED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Whether an address is one of the internet's, and not of a machine, a link or a private network.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => !RESERVED_V4.iter().any(|&(network, bits)| {
            (v4.to_bits() ^ u32::from_be_bytes(network)).leading_zeros() >= bits
        }),
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 leads to the IPv4 address at its end.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
            }
            // Tunnels, which may end anywhere, and examples.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// A client that connects only to public addresses. It follows no redirect, and takes no proxy,
/// which would look the name up again by itself.
#[derive(Clone)]
pub struct PublicClient(Client);

impl PublicClient {
    /// `timeout` is for a whole request.
    pub fn new(timeout: Duration) -> Result<Self, String> {
        let client = ConnectionSettings::default().client(Route::Remote, |builder| {
            builder.no_proxy().dns_resolver(PublicOnly).timeout(timeout)
        });
        client.map(Self)
    }

    /// Refuses an address that is written out here, and a name when the request is sent.
    pub fn get(&self, url: Url) -> Result<RequestBuilder, &'static str> {
        let is_allowed = match url.host() {
            Some(Host::Domain(_)) => true,
            Some(Host::Ipv4(address)) => is_public(address.into()),
            Some(Host::Ipv6(address)) => is_public(address.into()),
            None => false,
        };
        if is_allowed { Ok(self.0.get(url)) } else { Err(NOT_PUBLIC) }
    }
}

/// The connection is made to the very addresses that were checked, so a name cannot change between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|it| is_public(it.ip())).collect();
            if public.is_empty() {
                return Err(NOT_PUBLIC.into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_addresses_of_the_internet_are_public() {
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 \
                      172.32.0.0 223.255.255.255 2600::1 2001:200::1 ::ffff:11.0.0.1 64:ff9b::b00:1";
        let others = "0.0.0.0 10.1.2.3 100.64.0.0 100.127.255.255 127.9.9.9 169.254.0.1 172.16.0.0 \
                      172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 \
                      ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 \
                      2002:a00:1:: fc00::1 fd00::1 fe80::1 fec0::1 ff02::1";
        for (addresses, expected) in [(public, true), (others, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
