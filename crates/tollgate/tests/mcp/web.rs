//! `http_get` as the binary wires it. The crate's own tests cover the rest.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::host::has;
use crate::common::{World, finish};

#[test]
fn by_default_a_public_host_asks_and_a_private_one_is_blocked() {
    let world = World::new("[http]\nallowed_domains = ['listed.test']");
    let verdict = |url| world.check("http_get", json!({ "url": url }));
    assert_eq!(verdict("https://listed.test/")["verdict"], "allow");
    for (url, wanted, setting) in [
        ("https://other.test/", "ask", "allowed_domains"),
        ("http://10.0.0.1/", "block", "allowed_private"),
    ] {
        assert_eq!(
            (&verdict(url)["verdict"], &verdict(url)["layer"]),
            (&json!(wanted), &json!(3))
        );
        has(&verdict(url), setting);
    }
}

#[test]
fn a_page_is_read_under_readonly_autonomy_and_proxy_variables_are_ignored() {
    let [site, proxy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, proxy_url) = (
        site.local_addr().unwrap(),
        format!("http://{}", proxy.local_addr().unwrap()),
    );
    std::thread::spawn(move || {
        let (mut stream, _) = site.accept().unwrap();
        BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .find(String::is_empty);
        stream
            .write_all(b"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<p>Fish &amp; chips</p>")
    });
    let world = World::new(&format!(
        "[autonomy]\nlevel = 'readonly'\n[http]\nallowed_private = ['{address}']"
    ));
    let call =
        json!({ "tool": "http_get", "args": { "url": format!("http://{address}/") } }).to_string();
    let mut command = world.command(&["--json", "call", &call]);
    let reply = finish(
        command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &proxy_url))),
        "",
    )
    .json();
    assert_eq!(reply["value"], "Fish & chips\n", "{reply}");
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
}
