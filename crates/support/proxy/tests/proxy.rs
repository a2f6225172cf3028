//! The proxy, between clients and servers that each test makes on loopback.
#![allow(
    missing_docs,
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests"
)]

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use tollgate_kernel::{Answer, Cancel, Error, Reason, Sender};
use tollgate_proxy::{
    AllowedHost, Connection, Egress, Hosts, Journal, Listener, Loopback, Outcome, Owner, Proxy,
    Unlisted, Upstream,
};
use tollgate_text::Secrets;

/// Stands for a session's loopback: each of its ports is some free port of the real one.
#[derive(Default)]
struct Inside(Mutex<Vec<(u16, u16)>>);

impl Loopback for Inside {
    fn listen(&self, port: u16) -> io::Result<Listener> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let real = listener.local_addr()?.port();
        self.0.lock().unwrap().insert(0, (port, real));
        Ok(listener.into())
    }

    fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let ports = self.0.lock().unwrap();
        let found = ports.iter().find(|(inner, _)| *inner == port);
        TcpStream::connect(("127.0.0.1", found.ok_or(io::ErrorKind::NotFound)?.1))
    }
}

#[derive(Clone, Default)]
struct Records {
    closed: Arc<Mutex<Vec<Connection>>>,
    is_full: bool,
}

impl Journal for Records {
    fn open(&self, _: &Owner, _: &Connection) -> Result<(), Error> {
        match self.is_full {
            true => Err(Error::new("the journal is full")),
            false => Ok(()),
        }
    }

    fn close(&self, _: &Owner, connection: &Connection) -> Result<(), Error> {
        self.closed.lock().unwrap().push(connection.clone());
        Ok(())
    }

    fn flush(&self) {}
}

/// A proxy for which every name leads to 127.0.0.1, but for those under `.invalid`.
struct Rig {
    proxy: Arc<Proxy>,
    inside: Arc<Inside>,
    records: Records,
    lookups: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut Proxy)) -> Self {
        let (records, lookups) = (Records::default(), Arc::<Mutex<Vec<String>>>::default());
        let mut secrets = Secrets::default();
        secrets.add(["hunter2-hunter2".to_owned()]);
        let mut proxy = Proxy::new(Arc::new(secrets));
        proxy.record_in(records.clone());
        let seen = Arc::clone(&lookups);
        proxy.look_up_with(move |name| {
            seen.lock().unwrap().push(name.into());
            match name.ends_with(".invalid") {
                true => Err(io::Error::other("no such name")),
                false => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
            }
        });
        change(&mut proxy);
        Self {
            proxy: Arc::new(proxy),
            inside: Arc::default(),
            records,
            lookups,
        }
    }

    fn open(&self, session: &str, allowed: &str) -> Egress {
        let parse = |entry: &str| AllowedHost::try_from(entry.to_owned()).unwrap();
        let allowed = Vec::from_iter(allowed.split_whitespace().map(parse));
        let owner = Owner::new(session, Sender::operator("cli"), "test");
        let hosts = Hosts::new(&allowed, Unlisted::Ask);
        self.proxy.open(&*self.inside, owner, hosts).unwrap()
    }

    fn closed(&self) -> Vec<Connection> {
        self.records.closed.lock().unwrap().clone()
    }

    fn lookups(&self) -> Vec<String> {
        self.lookups.lock().unwrap().clone()
    }
}

fn server(serve: impl Fn(TcpStream) + Copy + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || serve(stream));
        }
    });
    port
}

fn echo(stream: TcpStream) {
    _ = io::copy(&mut &stream, &mut &stream);
}

/// Answers with all that it was sent, once the client has ended.
fn mirror(mut stream: TcpStream) {
    let request = io::read_to_string(&stream).unwrap();
    _ = write!(
        stream,
        "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\n{request}"
    );
}

fn exchange(mut stream: TcpStream, text: &str) -> String {
    stream.write_all(text.as_bytes()).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    io::read_to_string(stream).unwrap()
}

fn client(egress: &Egress) -> TcpStream {
    TcpStream::connect(("127.0.0.1", egress.port())).unwrap()
}

fn ping(egress: &Egress, host: &str, port: u16) -> String {
    exchange(
        client(egress),
        &format!("CONNECT {host}:{port} HTTP/1.1\r\n\r\nping"),
    )
}

/// Runs `work` with a person who always gives `answer`, and returns what they were asked about.
fn answering(egress: &Egress, answer: &Answer, work: impl FnOnce()) -> Vec<String> {
    let asked = Mutex::new(Vec::new());
    let ask = |reason: Reason, _, _: &Cancel| {
        asked.lock().unwrap().push(reason.subject);
        answer.clone()
    };
    egress.attend(&ask, &Cancel::default(), work);
    asked.into_inner().unwrap()
}

#[test]
fn a_tunnel_carries_a_large_transfer_whole_and_is_recorded_with_its_bytes() {
    let (rig, port) = (Rig::new(), server(echo));
    let egress = rig.open("s", &format!("a.test:{port}"));
    let stream = client(&egress);
    let mut sent = vec![0; 5 << 20];
    fastrand::Rng::with_seed(1).fill(&mut sent);
    let mut received = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| (&stream).read_to_end(&mut received).unwrap());
        write!(&stream, "CONNECT A.test.:{port} HTTP/1.1\r\n\r\n").unwrap();
        (&stream).write_all(&sent).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
    });
    assert!(received.starts_with(b"HTTP/1.1 200 ") && received.ends_with(&sent));
    assert!(egress.close().is_empty());
    let record = &rig.closed()[0];
    assert_eq!(
        (&*record.host, &record.outcome),
        ("a.test", &Outcome::Closed)
    );
    assert_eq!((record.sent, record.received), (5 << 20, 5 << 20));
    assert_eq!(record.address, Some(Ipv4Addr::LOCALHOST.into()));
    assert_eq!(rig.lookups(), ["a.test"]);
}

#[test]
fn a_plain_request_is_the_only_one_on_its_connection() {
    let (rig, port) = (Rig::new(), server(mirror));
    let egress = rig.open("s", &format!("a.test:{port}"));
    let request = format!("GET http://a.test:{port}/x HTTP/1.1\r\n\r\n");
    let expected = format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n\
         GET /x HTTP/1.1\r\nHost: a.test:{port}\r\nConnection: close\r\n\r\n"
    );
    assert_eq!(exchange(client(&egress), &request.repeat(2)), expected);
    assert!(exchange(client(&egress), "GET /x HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 400 "));
}

#[test]
fn with_nobody_to_ask_a_name_is_refused_and_never_looked_up() {
    let (rig, port) = (Rig::new(), server(echo));
    let egress = rig.open("s", &format!("127.0.0.1:{port}"));
    assert!(ping(&egress, "hunter2-hunter2.test", port).starts_with("HTTP/1.1 403 "));
    let notes = egress.close().join("\n");
    assert!(
        notes.contains(Secrets::MARK) && notes.contains("sandbox.allowed_hosts"),
        "{notes}"
    );
    assert!(rig.lookups().is_empty());
    let records = format!("{:?}", rig.closed());
    assert!(
        records.contains("Refused") && !records.contains("hunter2"),
        "{records}"
    );
}

#[test]
fn neither_a_listed_name_nor_a_yes_opens_a_private_address() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let egress = Rig::new().open("s", "a.test 127.0.0.1");
    let asked = answering(&egress, &Answer::Once("ann".into()), || {
        for host in ["a.test", "b.test", "127.0.0.1", "localhost"] {
            assert!(
                ping(&egress, host, port).contains("a loopback address"),
                "{host}"
            );
        }
    });
    assert_eq!(asked, ["b.test"]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn parallel_connections_put_one_question_and_wait_for_its_answer() {
    let (rig, port) = (Rig::new(), server(echo));
    let egress = rig.open("s", &format!("127.0.0.1:{port}"));
    let (question, asked) = mpsc::channel();
    let (answer, answers) = mpsc::channel();
    let answers = Mutex::new(answers);
    let ask = |reason: Reason, _, _: &Cancel| {
        question.send(reason).unwrap();
        answers.lock().unwrap().recv().unwrap()
    };
    egress.attend(&ask, &Cancel::default(), || {
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert!(ping(&egress, "a.test", port).ends_with("ping")));
            }
            let reason = asked.recv().unwrap();
            assert_eq!((reason.layer, &*reason.rule), (5, "sandbox.unlisted_host"));
            assert!(rig.lookups().is_empty());
            answer.send(Answer::Once("ann".into())).unwrap();
        });
    });
    assert!(asked.try_recv().is_err() && egress.time_asking() > Duration::ZERO);
    drop(egress);
    let approvers = Vec::from_iter(rig.closed().into_iter().filter_map(|it| it.approved_by));
    assert_eq!(approvers, ["ann"; 8]);
}

#[test]
fn an_answer_lasts_as_long_as_the_person_said() {
    let port = server(echo);
    for (answer, reaches, questions) in [
        (Answer::Once("ann".into()), true, [1, 1, 1]),
        (Answer::ForSession("ann".into()), true, [1, 0, 1]),
        (
            Answer::DeniedWith("use the mirror".into()),
            false,
            [1, 1, 1],
        ),
        (Answer::TimedOut, false, [1, 1, 1]),
        (Answer::Offer("ann".into(), 0), false, [1, 1, 1]),
    ] {
        let rig = Rig::new();
        let asked = ["one", "one", "two"].map(|session| {
            let egress = rig.open(session, &format!("127.0.0.1:{port}"));
            let twice = || {
                for _ in 0..2 {
                    assert_eq!(ping(&egress, "a.test", port).ends_with("ping"), reaches);
                }
            };
            answering(&egress, &answer, twice).len()
        });
        assert_eq!(asked, questions, "{answer:?}");
    }
}

#[test]
fn a_host_that_found_nobody_is_asked_about_once_someone_attends() {
    let port = server(echo);
    let egress = Rig::new().open("s", &format!("127.0.0.1:{port}"));
    assert!(ping(&egress, "a.test", port).contains("nobody to ask"));
    assert_eq!(
        (egress.take_notes().len(), egress.take_notes().len()),
        (1, 0)
    );
    let reach = || assert!(ping(&egress, "a.test", port).ends_with("ping"));
    assert_eq!(
        answering(&egress, &Answer::Once("ann".into()), reach).len(),
        1
    );
}

#[test]
fn an_open_question_is_taken_back_when_the_command_ends() {
    let egress = Rig::new().open("s", "");
    let (question, asked) = mpsc::channel();
    let ask = |_, _, cancel: &Cancel| {
        question.send(()).unwrap();
        tollgate_sync::sleep(Duration::MAX, cancel).unwrap_err();
        Answer::Denied
    };
    let mut stream = client(&egress);
    egress.attend(&ask, &Cancel::default(), || {
        stream
            .write_all(b"CONNECT a.test:443 HTTP/1.1\r\n\r\n")
            .unwrap();
        asked.recv().unwrap();
    });
    assert!(
        io::read_to_string(stream)
            .unwrap()
            .contains("got no answer")
    );
}

#[test]
fn questions_notes_and_records_are_bounded() {
    let rig = Rig::new();
    let egress = rig.open("s", "");
    let asked = answering(&egress, &Answer::Denied, || {
        for number in 0..3000 {
            ping(&egress, &format!("h{}.test", number % 40), 443);
        }
    });
    assert_eq!((asked.len(), egress.close().len()), (32, 9));
    let records = rig.closed();
    assert_eq!(records.iter().map(|it| it.count).sum::<u64>(), 3000);
    assert!(records.iter().any(|it| it.count > 1));
}

#[test]
fn clients_beyond_the_limit_wait_and_are_served_later() {
    let port = server(echo);
    let egress = Rig::new().open("s", &format!("a.test:{port}"));
    let idle = Vec::from_iter((0..130).map(|_| client(&egress)));
    let mut late = client(&egress);
    write!(late, "CONNECT a.test:{port} HTTP/1.1\r\n\r\n").unwrap();
    drop(idle);
    assert!(exchange(late, "ping").ends_with("ping"));
}

#[test]
fn a_connection_that_cannot_be_recorded_is_not_made() {
    let full = Records {
        is_full: true,
        ..Records::default()
    };
    let rig = Rig::with(|proxy| proxy.record_in(full));
    let port = server(echo);
    let egress = rig.open("s", &format!("a.test:{port}"));
    assert!(ping(&egress, "a.test", port).contains("the journal is full"));
    assert!(rig.lookups().is_empty());
}

#[test]
fn a_connection_that_is_still_open_ends_with_its_process() {
    let (rig, port) = (Rig::new(), server(echo));
    let egress = rig.open("s", &format!("a.test:{port}"));
    let mut reader = BufReader::new(client(&egress));
    write!(
        reader.get_ref(),
        "CONNECT a.test:{port} HTTP/1.1\r\n\r\nping\n"
    )
    .unwrap();
    assert!(reader.by_ref().lines().any(|line| line.unwrap() == "ping"));
    drop(egress);
    assert_eq!(io::read_to_string(reader).unwrap(), "");
    assert_eq!(rig.closed()[0].received, 5);
}

#[test]
fn the_users_own_proxy_is_used_with_its_password() {
    let port = server(|mut stream| {
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        _ = write!(stream, "HTTP/1.1 200 OK\r\n\r\n{}", head.join("|"));
        _ = stream.shutdown(Shutdown::Write);
        _ = io::read_to_string(stream);
    });
    let direct = server(echo);
    let upstream = Upstream::from_variables(|name| match name {
        "all_proxy" => Some(format!("http://ann:p%40ss@127.0.0.1:{port}")),
        "NO_PROXY" => Some(".lan.test".into()),
        _ => None,
    });
    let rig = Rig::with(|proxy| proxy.dial_through(upstream));
    let egress = rig.open("s", &format!("a.invalid b.test pi.lan.test:{direct}"));
    let password = "Proxy-Authorization: Basic YW5uOnBAc3M=";
    let tunnel = ping(&egress, "a.invalid", 443);
    assert!(
        tunnel.contains("CONNECT a.invalid:443") && tunnel.contains(password),
        "{tunnel}"
    );
    let plain = exchange(client(&egress), "GET http://a.invalid/x HTTP/1.1\r\n\r\n");
    assert!(
        plain.contains("GET http://a.invalid/x") && plain.contains(password),
        "{plain}"
    );
    assert!(ping(&egress, "b.test", 443).contains("a loopback address"));
    assert!(ping(&egress, "pi.lan.test", direct).ends_with("ping"));

    let socks = Upstream::from_variables(|name| {
        (name == "HTTPS_PROXY").then(|| format!("socks5://127.0.0.1:{port}"))
    });
    let egress = Rig::with(|proxy| proxy.dial_through(socks)).open("s", "a.invalid");
    assert!(ping(&egress, "a.invalid", 443).contains("HTTPS_PROXY must be an http:// proxy"));
}

#[test]
fn a_listed_loopback_port_is_forwarded_while_any_process_of_the_session_runs() {
    let (rig, port) = (Rig::new(), server(echo));
    let [first, second] = [(); 2].map(|()| rig.open("s", &format!("localhost:{port}")));
    drop(first);
    assert_eq!(exchange(rig.inside.connect(port).unwrap(), "ping"), "ping");
    drop(second);
    let record = &rig.closed()[0];
    assert_eq!(
        (&*record.host, record.port, record.sent),
        ("localhost", port, 4)
    );
}

#[test]
fn a_published_port_leads_inside_and_one_in_use_is_named() {
    let rig = Rig::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    rig.inside.0.lock().unwrap().push((port, server(echo)));
    let (_first, failures) = rig.proxy.publish(rig.inside.clone(), "s", &[port]);
    assert!(failures[0].contains(&format!(
        "port {port} is not published (sandbox.publish_ports)"
    )));
    drop(taken);
    let (_second, failures) = rig.proxy.publish(rig.inside.clone(), "s", &[port]);
    assert_eq!(failures, [""; 0]);
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    assert_eq!(exchange(stream, "ping"), "ping");
}
