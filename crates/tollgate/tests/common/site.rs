//! A web server on loopback, and names that lead to it.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::World;

/// `bash get.sh HOST PORT` prints the proxy's answer for `/page`, and succeeds only with the page.
const GET: &str = r#"exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:} || exit
printf 'GET http://%s:%s/page HTTP/1.1\r\n\r\n' "$1" "$2" >&3
answer=$(cat <&3); echo "$answer"; [[ $answer == *'the page'* ]]
"#;

/// Serves the world's folder `site`, in which `/page` says `the page`.
pub struct Site {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
    /// For the runtime: with these, each name leads here and is noted in the world's `lookups`.
    pub variables: [(&'static str, String); 2],
}

impl Site {
    /// Also puts `get.sh` in the workspace.
    pub fn start(world: &World) -> Self {
        world.write("site/page", "the page\n");
        world.write("ws/get.sh", GET);
        world.write("lookups", "");
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/common/names.c");
        let mut compiler = Command::new("cc");
        compiler
            .arg(source)
            .args(["-shared", "-fPIC", "-ldl", "-o"]);
        assert!(
            compiler
                .arg(world.path("names.so"))
                .status()
                .unwrap()
                .success()
        );

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
            variables: [
                ("LD_PRELOAD", world.fill("@ROOT@/names.so")),
                ("LOOKUPS", world.fill("@ROOT@/lookups")),
            ],
        };
        let (folder, requests) = (world.path("site"), Arc::clone(&site.requests));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                answer(&stream, &folder, &requests);
            }
        });
        site
    }

    /// The setting that lets names lead to it.
    pub fn setting(&self, names: &[&str]) -> String {
        let address = format!("127.0.0.1:{}", self.port);
        format!(
            "sandbox.allowed_hosts = {:?}\n",
            [&[&*address], names].concat()
        )
    }

    /// A line that fetches the page from `host`.
    pub fn get(&self, host: &str) -> String {
        format!("bash get.sh {host} {}", self.port)
    }

    /// The paths that were asked for since the last time.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn answer(mut stream: &TcpStream, folder: &Path, requests: &Mutex<Vec<String>>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head = String::from_iter(lines.take_while(|line| !line.is_empty()));
    let path = head.split([' ', '?']).nth(1).unwrap_or("/");
    requests.lock().unwrap().push(path.into());
    let (file, kind) = match path.ends_with('/') {
        true => (format!(".{path}index.html"), "text/html"),
        false => (format!(".{path}"), "application/octet-stream"),
    };
    let (status, body) = match std::fs::read(folder.join(file)) {
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\
         Cache-Control: max-age=86400\r\nDate: {}\r\nConnection: close\r\n\r\n",
        body.len(),
        jiff::Timestamp::now().strftime("%a, %d %b %Y %T GMT"),
    );
    _ = stream.write_all(&[head.as_bytes(), &body].concat());
}
