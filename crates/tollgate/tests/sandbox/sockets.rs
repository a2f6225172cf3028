//! The network, and sockets on this machine.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::rig::{MODES, Rig};

under_each_backend!(
    no_outside_socket_is_reached,
    the_network_is_for_writers_only,
    socket_pairs_work
);

/// Listeners of every kind, and for each a line that reaches it.
pub struct Listeners {
    tcp: TcpListener,
    udp: UdpSocket,
    streams: Vec<UnixListener>,
    datagrams: Vec<UnixDatagram>,
    internet: String,
    local: String,
}

impl Listeners {
    /// The socket files go in `folder`.
    pub fn new(rig: &Rig, folder: &str) -> Self {
        rig.add_probe();
        let (tcp, udp) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            UdpSocket::bind("127.0.0.1:0").unwrap(),
        );
        let (tcp_port, udp_port) = (
            tcp.local_addr().unwrap().port(),
            udp.local_addr().unwrap().port(),
        );
        let internet = format!("./probe tcp {tcp_port}; ./probe udp {udp_port}\n");
        let [stream, datagram] =
            ["stream", "datagram"].map(|name| format!("{}/{name}", rig.path(folder).display()));
        let both = |name: &str| {
            [
                SocketAddr::from_pathname(name).unwrap(),
                SocketAddr::from_abstract_name(name).unwrap(),
            ]
        };
        let streams = both(&stream)
            .iter()
            .map(|name| UnixListener::bind_addr(name).unwrap())
            .collect();
        let datagrams = both(&datagram)
            .iter()
            .map(|name| UnixDatagram::bind_addr(name).unwrap())
            .collect();
        let local = format!(
            "for at in '' @; do ./probe unix $at{stream}; ./probe datagram $at{datagram}; \
             ./probe raw-datagram $at{datagram}; done\n"
        );
        Self {
            tcp,
            udp,
            streams,
            datagrams,
            internet,
            local,
        }
    }

    pub fn script(&self) -> String {
        format!("{}{}true", self.internet, self.local)
    }

    /// How many of the internet listeners, and of the local ones, were reached since the last time.
    pub fn reached(&self) -> (usize, usize) {
        fn drain<T>(mut take: impl FnMut() -> std::io::Result<T>) -> usize {
            std::iter::from_fn(|| take().ok()).count().min(1)
        }
        let internet = drain(|| {
            self.tcp
                .set_nonblocking(true)
                .and_then(|()| self.tcp.accept())
        }) + drain(|| {
            self.udp
                .set_nonblocking(true)
                .and_then(|()| self.udp.recv(&mut [0]))
        });
        let streams = self
            .streams
            .iter()
            .map(|one| drain(|| one.set_nonblocking(true).and_then(|()| one.accept())));
        let datagrams = self
            .datagrams
            .iter()
            .map(|one| drain(|| one.set_nonblocking(true).and_then(|()| one.recv(&mut [0]))));
        (internet, streams.chain(datagrams).sum())
    }
}

fn no_outside_socket_is_reached(rig: Rig) {
    for folder in ["outside", "ws"] {
        let listeners = Listeners::new(&rig, folder);
        rig.bash(&listeners.script());
        assert_eq!(listeners.reached(), (2, 4));
        for mode in MODES {
            rig.output(mode, &listeners.script());
            assert_eq!(listeners.reached(), (0, 0), "{mode}, {folder}");
        }
    }
    // Packet, the kernel's crypto, and the way out of a virtual machine.
    rig.refuses(
        "writer",
        &[
            "./probe family 17",
            "./probe family 38",
            "./probe family 40",
        ],
    );
}

fn the_network_is_for_writers_only(rig: Rig) {
    let listeners = Listeners::new(&rig, "outside");
    rig.set("sandbox.network = true");
    rig.output("reader", &listeners.script());
    assert_eq!(listeners.reached(), (0, 0));
    rig.output("writer", &listeners.script());
    assert_eq!(listeners.reached(), (2, 0));
    let names = "getent hosts localhost; cat /etc/resolv.conf /etc/ssl/certs/ca-certificates.crt \
        2>/dev/null | cksum";
    assert_eq!(rig.output("writer", names), rig.bash(names));
}

fn socket_pairs_work(rig: Rig) {
    rig.add_probe();
    let _server = UnixListener::bind(rig.path("ws/server")).unwrap();
    for mode in MODES {
        rig.output(mode, "./probe stream-pair && ./probe packet-pair");
        if rig.backend != "landlock" && mode == "writer" {
            rig.output(mode, "./probe datagram-pair");
        }
        if rig.backend == "landlock" && Rig::landlock_version() >= 9 {
            rig.output(
                mode,
                "./probe datagram-pair && ./probe own-socket $TMPDIR/socket",
            );
        }
    }
}
