//! `http_get` through an engine, with a fake resolver, against servers on loopback.
//!
//! Every name leads to loopback, so even a broken guard could reach only these tests' own
//! listeners.
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::io::{BufRead, BufReader, Write};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_http::{Http, Settings};
use tollgate_kernel::{
    Answer, Approver, Call, Cancel, Engine, Nobody, Question, Record, Sender, Session,
};
use tollgate_text::Secrets;

type Log = Arc<Mutex<Vec<String>>>;

/// A server, with the first line of each request that it got.
struct Site(u16, Log);

impl Site {
    fn new(serve: impl Fn(&str, &mut TcpStream) -> std::io::Result<()> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self(listener.local_addr().unwrap().port(), Log::default());
        let log = Arc::clone(&site.1);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = request(&stream);
                log.lock().unwrap().push(request.clone());
                _ = serve(request.split(' ').nth(1).unwrap_or_default(), &mut stream);
            }
        });
        site
    }

    fn fixed(head: &str, body: impl AsRef<[u8]>) -> Self {
        let reply = [
            format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").as_bytes(),
            body.as_ref(),
        ]
        .concat();
        Self::new(move |_, stream| stream.write_all(&reply))
    }

    fn html(body: impl AsRef<[u8]>) -> Self {
        Self::fixed("200 OK\r\ncontent-type: Text/HTML; charset=utf-8", body)
    }

    fn redirect(to: &str) -> Self {
        Self::fixed(&format!("302 Found\r\nlocation: {to}"), "")
    }

    fn url(&self, host: &str) -> String {
        format!("http://{host}:{}/", self.0)
    }

    fn entry(&self) -> String {
        format!("127.0.0.1:{}", self.0)
    }

    fn hits(&self) -> usize {
        self.1.lock().unwrap().len()
    }

    /// Fetches from this site, which the settings list.
    fn get(&self, mut settings: Value, offset: usize) -> Record {
        settings
            .as_object_mut()
            .unwrap()
            .insert("allowed_private".into(), json!([self.entry()]));
        Client::new(settings).call(
            json!({ "url": self.url("127.0.0.1"), "offset": offset }),
            &Nobody,
            &Cancel::default(),
        )
    }
}

fn request(stream: &TcpStream) -> String {
    let head = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    head.reduce(|first, _| first).unwrap_or_default()
}

/// An engine, with the names that it looked up.
struct Client(Engine, Log);

impl Client {
    fn new(settings: Value) -> Self {
        Self::with_secrets(settings, Secrets::default())
    }

    fn with_secrets(settings: Value, secrets: Secrets) -> Self {
        let mut engine = Engine::new(|| 0, Arc::new(secrets.clone()));
        let lookups = Log::default();
        let log = Arc::clone(&lookups);
        let http = Arc::new(Http::with_lookup(
            &Settings::deserialize(settings).unwrap(),
            move |name| {
                log.lock().unwrap().push(name.into());
                if name == "unknown.test" {
                    Err(std::io::Error::other("no such name"))
                } else {
                    Ok(vec![IpAddr::from([127, 0, 0, 1])])
                }
            },
            secrets,
        ));
        engine.layers.push(http.clone());
        engine.toolsets.push(http);
        Self(engine, lookups)
    }

    fn call(&self, args: Value, approver: &dyn Approver, cancel: &Cancel) -> Record {
        self.0.call(
            &mut Session::new("s", Sender::operator("test")),
            &Call::new("http_get", args),
            approver,
            cancel,
        )
    }

    fn get(&self, url: &str) -> Record {
        self.call(json!({ "url": url }), &Nobody, &Cancel::default())
    }
}

struct Yes;

impl Approver for Yes {
    fn ask(&self, _: &Question, _: &Cancel) -> Answer {
        Answer::Once("test".into())
    }
}

#[track_caller]
fn fails(record: &Record, words: &str) {
    assert!(
        record
            .error()
            .as_ref()
            .is_some_and(|error| error.contains(words)),
        "{:?}",
        record.error()
    );
}

#[test]
fn an_unlisted_name_is_not_even_looked_up_before_approval() {
    let site = Site::fixed("200 OK", "text");
    let client = Client::new(json!({ "allowed_private": [site.entry()] }));
    fails(&client.get(&site.url("secret.other.test")), "LAYER 3 BLOCK");
    assert!(client.1.lock().unwrap().is_empty());
    assert_eq!(
        client
            .call(
                json!({ "url": site.url("other.test") }),
                &Yes,
                &Cancel::default()
            )
            .value,
        "text"
    );
    // One lookup, and the name is known to no real resolver: what was judged is what was dialled.
    assert_eq!(*client.1.lock().unwrap(), ["other.test"]);
}

#[test]
fn a_listed_name_that_leads_to_a_private_address_is_not_dialled() {
    let site = Site::fixed("200 OK", "text");
    fails(
        &Client::new(json!({ "allowed_domains": ["a.test"] })).get(&site.url("a.test")),
        "leads to 127.0.0.1, a loopback",
    );
    assert_eq!(site.hits(), 0);
    assert!(
        Client::new(json!({ "allowed_private": ["a.test"] }))
            .get(&site.url("a.test"))
            .ok()
    );
}

#[test]
fn each_redirect_is_judged_again() {
    let inner = Site::fixed("200 OK", "private");
    for (target, words) in [
        (inner.url("127.0.0.1"), "http.allowed_private"),
        (inner.url("0x7f.1"), "http.allowed_private"),
        (inner.url("a.test"), "leads to 127.0.0.1"),
        (
            inner.url("unlisted.test"),
            "call http_get with http://unlisted.test",
        ),
        (inner.url("a.test@unlisted.test"), "before the @"),
        ("file:///absent".into(), "is not http:"),
    ] {
        let outer = Site::redirect(&target);
        let client = Client::new(
            json!({ "allowed_domains": ["a.test"], "allowed_private": [outer.entry()] }),
        );
        fails(&client.get(&outer.url("a.test")), words);
        assert!(!client.1.lock().unwrap().contains(&"unlisted.test".into()));
    }
    assert_eq!(inner.hits(), 0);
}

#[test]
fn a_redirect_within_an_approved_host_is_followed_but_not_for_ever() {
    let site = Site::new(|path, stream| match path {
        "/end%20here" => stream.write_all(b"HTTP/1.0 200 OK\r\n\r\narrived"),
        "/" => stream.write_all(b"HTTP/1.0 301 Moved\r\nlocation: end here\r\n\r\n"),
        _ => stream.write_all(b"HTTP/1.0 307 Again\r\nlocation: /loop\r\n\r\n"),
    });
    let client = Client::new(json!({ "allowed_private": [site.entry()] }));
    let get = |url: String| client.call(json!({ "url": url }), &Yes, &Cancel::default());
    assert_eq!(
        get(site.url("a.test")).value,
        format!("[redirected to {}end%20here]\narrived", site.url("a.test"))
    );
    fails(&get(site.url("a.test") + "loop"), "10 redirects");
}

#[test]
fn html_becomes_readable_text() {
    let page = "<title>t</title><style>p{}</style><script>hidden()</script><h1>Fish &amp; \
        chips</h1>\
        <ul><li>cod<li><a href='https://a.test/x'>more</a></ul><pre>a\n  b</pre>";
    let text = Site::html(page).get(json!({}), 0).value;
    assert!(
        ["# Fish & chips", "* cod", "https://a.test/x", "a\n  b"]
            .iter()
            .all(|one| text.contains(one)),
        "{text}"
    );
    assert!(
        !text.contains("hidden") && !text.contains("p{}") && text.len() < 200,
        "{text}"
    );
}

#[test]
fn a_table_is_one_line_a_row_whatever_its_spans() {
    let page = "<table><tr><th>pin<th>use<tr><td colspan=18446744073709551615 \
        rowspan=65534>17<td>fan</table>\
        <ol start=9223372036854775807><li>a<li>b</ol>";
    let text = Site::html(page).get(json!({}), 0).value;
    assert!(
        text.starts_with("pin | use |\n17 | fan |\n") && text.ends_with("2. b\n"),
        "{text}"
    );
}

#[test]
fn pages_that_would_swell_in_the_parser_are_refused() {
    let copied_link = format!(
        "<p><a href={}>{}",
        "u".repeat(100_000),
        "<p>x".repeat(50_000)
    );
    let quoted_lines = format!(
        "{}<pre>{}",
        "<blockquote>".repeat(250),
        "x\n".repeat(500_000)
    );
    for page in [
        "<div>".repeat(400_000),
        "<template>".repeat(100_000),
        copied_link,
        quoted_lines,
    ] {
        fails(&Site::html(page).get(json!({}), 0), "over the limit");
    }
    for tag in ["<div>", "<blockquote>", "<b>", "<ul><li>", "<table><td>"] {
        let page = tag.repeat(if tag.matches('<').count() == 1 {
            250
        } else {
            60
        }) + "deep";
        assert!(
            Site::html(page).get(json!({}), 0).value.contains("deep"),
            "{tag}"
        );
    }
}

#[test]
fn the_declared_charset_is_decoded() {
    let get = |charset: &str, body: &[u8]| {
        Site::fixed(
            &format!("200 OK\r\ncontent-type: text/plain{charset}"),
            body,
        )
        .get(json!({}), 0)
        .value
    };
    assert_eq!(get("; charset=\"ISO-8859-1\"", b"caf\xe9"), "café");
    assert_eq!(get(";Charset=Shift_JIS", b"\x93\xfa\x96\x7b"), "日本");
    assert_eq!(get("", b"\xef\xbb\xbfcaf\xc3\xa9 \xff"), "café \u{fffd}");
}

#[test]
fn what_is_not_text_or_not_a_success_is_an_error() {
    fails(
        &Site::fixed("200 OK\r\ncontent-type: image/png", "x").get(json!({}), 0),
        "image/png",
    );
    fails(
        &Site::fixed("200 OK\r\ncontent-type: application/zip", "PK\0").get(json!({}), 0),
        "application/zip",
    );
    fails(
        &Site::fixed("200 OK\r\ncontent-encoding: br", "x").get(json!({}), 0),
        "packed with br",
    );
    fails(
        &Site::fixed("200 OK\r\ncontent-length: 100", "short").get(json!({}), 0),
        "cannot fetch",
    );
    let missing = Site::fixed("404 Not Found", "try /docs").get(json!({}), 0);
    fails(&missing, "HTTP 404");
    assert_eq!(missing.value, "try /docs");
}

#[test]
fn a_long_page_is_read_in_parts() {
    let site = Site::fixed("200 OK", "aéébc");
    let settings = json!({ "max_output_bytes": 4 });
    assert_eq!(
        site.get(settings.clone(), 0).value,
        "aéé\n[2 bytes left out (http.max_output_bytes): go on with offset 5]"
    );
    assert_eq!(site.get(settings.clone(), 5).value, "bc");
    fails(&site.get(settings, 8), "past the end");
}

#[test]
fn an_endless_compressed_body_stops_at_the_limit() {
    let site = Site::new(|_, stream| {
        stream.write_all(b"HTTP/1.0 200 OK\r\ncontent-encoding: gzip\r\n\r\n")?;
        std::io::copy(
            &mut std::io::repeat(b'a'),
            &mut flate2::write::GzEncoder::new(stream, Default::default()),
        )
        .map(drop)
    });
    let value = site.get(json!({ "max_download_bytes": 1000 }), 0).value;
    assert_eq!(
        value,
        "a".repeat(1000) + "\n[the download stopped at 1000 bytes (http.max_download_bytes)]"
    );
}

#[test]
fn a_trickle_times_out_and_a_silence_can_be_cancelled() {
    let trickle = Site::new(|_, stream| {
        stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n")?;
        loop {
            std::thread::sleep(std::time::Duration::from_millis(50));
            stream.write_all(b"x")?;
        }
    });
    fails(
        &trickle.get(json!({ "timeout_secs": 1 }), 0),
        "http.timeout_secs",
    );

    let silent = Site::new(|_, stream| std::io::copy(stream, &mut std::io::sink()).map(drop));
    let client = Client::new(json!({ "allowed_private": [silent.entry()] }));
    let log = Arc::clone(&silent.1);
    let cancel = Cancel::default().or_when(move || !log.lock().unwrap().is_empty());
    fails(
        &client.call(json!({ "url": silent.url("127.0.0.1") }), &Nobody, &cancel),
        "cancelled",
    );
}

#[test]
fn a_configured_proxy_is_used_but_not_for_a_name_known_to_be_private() {
    let proxy = Site::new(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let inner = request(stream);
        write!(stream, "HTTP/1.0 200 OK\r\n\r\n{inner}")
    });
    let client =
        Client::new(json!({ "unlisted_domains": "allow", "proxy": proxy.url("127.0.0.1") }));
    assert_eq!(
        client.get("http://unknown.test/page").value,
        "GET /page HTTP/1.1"
    );
    fails(&client.get(&proxy.url("a.test")), "http.allowed_private");
    assert_eq!(
        *proxy.1.lock().unwrap(),
        ["CONNECT unknown.test:80 HTTP/1.1"]
    );
}

#[test]
fn no_page_or_cut_splits_a_secret() {
    const SECRET: &str = "QQQQQQQQQQQQQQQQQQQQ";
    let body = format!("{}{SECRET} and more", "x".repeat(2040));
    for (status, mut settings, offset) in [
        ("200 OK", json!({ "max_output_bytes": 2048 }), 0),
        ("200 OK", json!({}), 2045),
        ("200 OK", json!({ "max_download_bytes": 2048 }), 0),
        ("500 Oops", json!({}), 0),
    ] {
        let site = Site::fixed(status, &body);
        settings
            .as_object_mut()
            .unwrap()
            .insert("allowed_private".into(), json!([site.entry()]));
        let client = Client::with_secrets(settings, Secrets::new([SECRET.to_owned()]));
        let args = json!({ "url": site.url("127.0.0.1"), "offset": offset });
        let value = client.call(args, &Nobody, &Cancel::default()).value;
        let is_marked = value.contains("[red") || value.contains("cted]");
        assert!(is_marked && !value.contains('Q'), "{value}");
    }
}
