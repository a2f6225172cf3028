//! Which addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// What keeps `address` from being public, such as "a loopback address". `None` if it is public.
pub fn special(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(address) => special_v4(address),
        IpAddr::V6(address) => special_v6(address),
    }
}

const LOOPBACK: Option<&str> = Some("a loopback address");
const PRIVATE: Option<&str> = Some("a private address");
const LINK_LOCAL: Option<&str> = Some("a link-local address");
const RESERVED: Option<&str> = Some("a reserved address");

fn special_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        // Linux takes 0.0.0.0 for this machine.
        [0 | 127, ..] => LOOPBACK,
        // 100.64/10 is carrier-grade NAT, and Tailscale.
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => PRIVATE,
        [169, 254, ..] => LINK_LOCAL,
        // Azure's host agent, which only looks public.
        [168, 63, 129, 16] => PRIVATE,
        [192, 0, 0 | 2, _]
        | [192, 88, 99, _]
        | [198, 18 | 19, ..]
        | [198, 51, 100, _]
        | [203, 0, 113, _] => RESERVED,
        [224..=255, ..] => RESERVED,
        _ => None,
    }
}

fn special_v6(address: Ipv6Addr) -> Option<&'static str> {
    let inner = |high: u16, low: u16| special_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => LOOPBACK,
        // IPv4-mapped, NAT64 and 6to4 lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => inner(high, low),
        [0xfc00..=0xfdff, ..] => PRIVATE,
        [0xfe80..=0xfebf, ..] => LINK_LOCAL,
        // Teredo and other protocol blocks, then the two for documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => RESERVED,
        [0x2000..=0x3fff, ..] => None,
        _ => RESERVED,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expect(kind: Option<&str>, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(special(address.parse().unwrap()), kind, "{address}");
        }
    }

    #[test]
    fn special_ranges_are_named_up_to_their_edges() {
        expect(LOOPBACK, "127.0.0.1 127.255.255.255 0.0.0.0 0.1.2.3 ::1 ::");
        expect(
            PRIVATE,
            "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 fc00:: fdff::1",
        );
        expect(PRIVATE, "100.64.0.0 100.127.255.255 168.63.129.16");
        expect(LINK_LOCAL, "169.254.0.0 169.254.255.255 fe80::1 febf::1");
        expect(
            RESERVED,
            "192.0.0.1 192.0.2.1 198.18.0.0 198.19.255.255 203.0.113.1 224.0.0.1 255.255.255.255",
        );
        expect(RESERVED, "ff02::1 fec0::1 2001:db8::1 100::1 3fff::1");
        expect(
            None,
            "1.1.1.1 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0",
        );
        expect(
            None,
            "169.253.255.255 192.169.0.0 198.20.0.0 223.255.255.255 2606:4700::1 2001:4860::1",
        );
    }

    #[test]
    fn an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself() {
        expect(
            LOOPBACK,
            "::ffff:127.0.0.1 64:ff9b::127.0.0.1 2002:7f00:1::",
        );
        expect(
            PRIVATE,
            "::ffff:10.0.0.1 64:ff9b::192.168.0.1 2002:c0a8:1::1",
        );
        expect(LINK_LOCAL, "::ffff:169.254.0.1 64:ff9b::a9fe:1");
        expect(None, "::ffff:1.1.1.1 64:ff9b::1.1.1.1 2002:101:101::");
        // IPv4-compatible, SIIT, local NAT64 and Teredo are refused whatever they hold.
        expect(
            RESERVED,
            "::127.0.0.1 ::1.1.1.1 ::ffff:0:10.0.0.1 64:ff9b:1::1.1.1.1 2001:0:101:101::1",
        );
    }
}
