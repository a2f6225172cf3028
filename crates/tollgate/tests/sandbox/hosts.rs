//! The hosts that a writer may reach.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::rig::{Rig, assert_has};
use crate::common::site::Site;

under_each_backend!(
    a_listed_host_is_reached_and_audited_with_its_bytes,
    a_refusal_names_the_host_and_the_setting_even_if_the_command_hides_it,
    only_the_listed_address_and_port_of_loopback_are_reached,
    the_network_setting_still_needs_no_proxy,
);

pub fn site(rig: &mut Rig, names: &[&str]) -> Site {
    let site = Site::start(rig);
    rig.variables.extend(site.variables.clone());
    rig.set(&site.setting(names));
    site
}

fn connections(rig: &Rig) -> Vec<Value> {
    let mut show = rig.runtime(&["--json", "audit", "show", "--tool", "connection"]);
    let done = crate::common::finish(&mut show, "");
    assert_eq!(done.status, Some(0), "{done:?}");
    done.json_lines()
}

fn a_listed_host_is_reached_and_audited_with_its_bytes(mut rig: Rig) {
    let site = site(&mut rig, &["*.listed.test"]);
    rig.refuses("reader", &[&site.get("a.listed.test")]);
    let variables = "test $HTTP_PROXY$HTTPS_PROXY = $http_proxy$https_proxy && echo $NO_PROXY";
    assert_eq!(rig.output("writer", variables), "127.0.0.1,localhost\n");
    let answer = rig.output("writer", &site.get("a.listed.test"));
    assert_eq!(site.requests(), ["/page"]);

    let [record] = <[Value; 1]>::try_from(connections(&rig)).unwrap();
    assert_eq!(
        (&record["status"], &record["args"]["from"]),
        (&"ok".into(), &"writer".into())
    );
    assert_eq!(record["connection"]["host"], "a.listed.test");
    assert_eq!(record["connection"]["bytes_received"], answer.len());
    let shown = crate::common::finish(&mut rig.runtime(&["audit", "show"]), "").stdout;
    assert!(shown.contains(&format!(
        "connection a.listed.test:{} from writer",
        site.port
    )));
    assert!(
        shown.contains(&format!("bytes sent, {} received", answer.len())),
        "{shown}"
    );
}

fn a_refusal_names_the_host_and_the_setting_even_if_the_command_hides_it(mut rig: Rig) {
    let site = site(&mut rig, &[]);
    let hidden = format!("{} >/dev/null 2>&1", site.get("other.test"));
    let failed = rig.run("writer", &hidden);
    for part in ["other.test", "nobody to ask", "sandbox.allowed_hosts"] {
        assert_has(&failed["error"], part);
    }
    rig.set(&format!(
        "{}sandbox.unlisted_hosts = 'block'",
        site.setting(&[])
    ));
    let succeeded = rig.run("writer", &format!("{hidden}; true"));
    assert_eq!(succeeded["ok"], true);
    for part in [
        "other.test",
        "sandbox.allowed_hosts",
        "sandbox.unlisted_hosts",
    ] {
        assert_has(&succeeded["stderr"], part);
        assert_has(&succeeded["connection_errors"][0], part);
    }
    assert!(site.requests().is_empty() && rig.read("lookups").is_empty());
    let statuses = Vec::from_iter(connections(&rig).iter().map(|it| it["status"].clone()));
    assert_eq!(statuses, ["blocked"; 2]);
}

fn only_the_listed_address_and_port_of_loopback_are_reached(mut rig: Rig) {
    let site = site(&mut rig, &["listed.test"]);
    let port = site.port;
    let other_address = TcpListener::bind(("127.0.0.2", port)).unwrap();
    let other_port = TcpListener::bind("127.0.0.1:0").unwrap();
    let other = other_port.local_addr().unwrap().port();
    let direct =
        format!("exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET /page\\n\\n' >&3; cat <&3");
    // The port is free again for each command.
    let request = rig.request("writer", &direct);
    for reply in rig.session(&[request.clone(), request]) {
        assert_has(&reply["value"], "200 OK");
    }
    assert_eq!(connections(&rig)[1]["connection"]["port"], port);

    rig.add_probe();
    rig.refuses(
        "writer",
        &[
            &format!("exec 3<>/dev/tcp/127.0.0.2/{port}"),
            &format!("bash get.sh 127.0.0.2 {port}"),
            &format!("./probe tcp {other}"),
            &format!("./probe fast-open {other}"),
            &format!("bash get.sh 127.0.0.1 {other}"),
            &format!("bash get.sh listed.test {other}"),
        ],
    );
    for listener in [other_address, other_port] {
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err());
    }
}

fn the_network_setting_still_needs_no_proxy(mut rig: Rig) {
    let site = site(&mut rig, &[]);
    rig.set("sandbox.network = true\nsandbox.unlisted_hosts = 'block'");
    let line = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{}; echo ${{HTTP_PROXY-none}}",
        site.port
    );
    assert_eq!(rig.output("writer", &line), "none\n");
}

#[test]
fn under_landlock_no_command_listens_and_no_other_program_uses_its_proxy() {
    let mut rig = Rig::new("landlock");
    let site = site(&mut rig, &["listed.test"]);
    rig.add_probe();
    rig.refuses("writer", &["./probe listen"]);

    let script = "echo $HTTP_PROXY > new; mv new proxy; until test -e done; do sleep 0.02; done";
    std::thread::scope(|scope| {
        scope.spawn(|| rig.output("writer", script));
        super::rig::eventually("the command runs", || rig.path("ws/proxy").exists());
        let outside = format!(
            "HTTP_PROXY=$(cat proxy) {} || true",
            site.get("listed.test")
        );
        let answer = rig.bash(&outside);
        rig.write("ws/done", "");
        assert_eq!(answer.trim(), "");
    });
    assert!(site.requests().is_empty());
}

#[test]
fn an_older_landlock_holds_to_the_address_too() {
    let mut rig = Rig::new("landlock");
    let site = Site::start(&rig);
    rig.set(&site.setting(&[]));
    rig.pretend_landlock(1);
    rig.add_probe();
    rig.output("writer", &site.get("127.0.0.1"));
    let other = TcpListener::bind(("127.0.0.2", site.port)).unwrap();
    let line = format!("exec 3<>/dev/tcp/127.0.0.2/{}", site.port);
    rig.refuses("writer", &[&line, "./probe listen"]);
    other.set_nonblocking(true).unwrap();
    assert!(other.accept().is_err());
}

#[test]
fn a_bad_entry_or_port_is_an_error_that_says_how_to_write_it() {
    let rig = Rig::new("auto");
    for (settings, advice) in [
        ("sandbox.allowed_hosts = ['https://a.test']", "no scheme"),
        ("sandbox.allowed_hosts = ['10.0.0.0/8']", "needs its port"),
        ("sandbox.publish_ports = [0]", "sandbox.publish_ports"),
        (
            "sandbox = { publish_ports = [81], allowed_hosts = ['localhost:81'] }",
            "one way",
        ),
    ] {
        rig.configure(settings);
        let done = rig.tollgate(&["check", "--", "ls"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(advice),
            "{done:?}"
        );
    }
}

#[test]
#[ignore = "needs python3, and bubblewrap or user namespaces"]
fn a_jobs_server_is_published_and_its_connections_are_in_a_log_that_verifies() {
    let mut rig = Rig::new("auto");
    let site = site(&mut rig, &[]);
    let [free, taken] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = [&free, &taken].map(|listener| listener.local_addr().unwrap().port());
    drop(free);
    rig.set(&format!(
        "{}sandbox.publish_ports = {ports:?}",
        site.setting(&["listed.test"])
    ));
    let server = format!("python3 -m http.server -b 127.0.0.1 {}", ports[0]);
    let command = format!("{}; {server}", site.get("listed.test"));
    let call = json!({ "tool": "shell_exec", "args": { "command": command, "background": true } });
    let mut runtime = rig.runtime(&["--json", "call"]).spawn().unwrap();
    writeln!(runtime.stdin.as_ref().unwrap(), "{call}").unwrap();
    let mut replies = BufReader::new(runtime.stdout.take().unwrap()).lines();
    let reply = replies.next().unwrap().unwrap();
    assert!(
        reply.contains(&format!("port {} is not published", ports[1])),
        "{reply}"
    );

    super::rig::eventually("the browser gets the page", || {
        let mut browser = TcpStream::connect(("127.0.0.1", ports[0])).unwrap();
        _ = browser.write_all(b"GET /a.txt HTTP/1.0\r\n\r\n");
        std::io::read_to_string(browser).is_ok_and(|page| page.ends_with("hello from a\n"))
    });
    assert!(runtime.wait().unwrap().success());
    assert_eq!(connections(&rig)[0]["connection"]["host"], "listed.test");
    let key = rig.tollgate(&["audit", "key"]).stdout;
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/examples/verify-audit.py"
    );
    rig.bash(&format!("python3 {script} ../state/audit.jsonl {key}"));
}
