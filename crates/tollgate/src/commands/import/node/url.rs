//! A server that the host reaches over HTTP.

use tollgate_text::Secrets;

use super::{Node, is_plain, pairs, quoted};
use crate::commands::import::list::Server;
use crate::commands::import::values::{expand, holds_secret, variable_in};
use crate::features;

impl Node {
    pub(super) fn read_url(&mut self, url: &str, server: &Server) -> Result<(), &'static str> {
        if server.get("type") == "sse" || url.trim_end_matches('/').ends_with("/sse") {
            return Err(
                "It uses the old HTTP+SSE transport. Add a node with the server's Streamable HTTP \
                url, which often ends in /mcp.",
            );
        }
        let mut url = expand(url, None);
        let (scheme, rest) = url.split_once("://").ok_or("Its url is not an address.")?;
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default();
        let name = host.trim_end_matches(|it: char| it.is_ascii_digit() || it == ':');
        let is_local = name == "localhost" || name == "[::1]" || host.starts_with("127.0.0.1");
        match scheme {
            "https" => {}
            "http" if is_local => {}
            "http" => {
                self.unfinished("Its url is not encrypted. To use it, add allow_http = true.")
            }
            _ => return Err("Its url starts with neither https:// nor http://."),
        }
        let path = rest.strip_prefix(authority).unwrap_or(rest);
        if rest.contains('@') || holds_secret("URL", &format!("{scheme}://host{path}")) {
            // A password may hold a `/`, and then the host is not what it seems.
            let host = if path.contains('@') { "" } else { host };
            url = format!("{scheme}://{host}/{}", Secrets::MARK);
            self.unfinished(
                "Its url seems to hold a secret, and was not copied. If the server takes a token \
                in a header, use token_env; else fill it in.",
            );
        } else if url.contains("${") {
            self.unfinished("Fill in each ${…} of its url, as the host would have.");
        }
        if !features::has("remote-http") {
            self.unfinished("A url needs a build with the feature remote-http.");
        }
        self.set("url", quoted(&url));
        self.read_headers(server)
    }

    fn read_headers(&mut self, server: &Server) -> Result<(), &'static str> {
        let (mut plain, mut passed) = (Vec::new(), Vec::new());
        let mut has_token = false;
        for (header, value) in pairs(server, "headers")? {
            let token = value.strip_prefix("Bearer ");
            if let Some(token) = token.filter(|_| header.eq_ignore_ascii_case("authorization")) {
                let variable = self.variable_for(token, "token");
                self.ask_for(
                    &variable,
                    token,
                    &format!("headers.{header}, after \"Bearer \""),
                );
                self.set("token_env", quoted(&variable));
                has_token = true;
            } else if is_plain(header, &value) {
                plain.push((header, value));
            } else {
                let variable = self.variable_for(&value, header);
                self.ask_for(&variable, &value, &format!("headers.{header}"));
                passed.push((header, variable));
            }
        }
        self.set_table("headers", &plain);
        self.set_table("headers_env", &passed);
        if !has_token && passed.is_empty() {
            let name = &self.name;
            let note = format!("If it wants a sign-in, run `tollgate login {name}`.");
            self.notes.push(note);
        }
        Ok(())
    }

    /// The variable that the host used for `value`, or else a new one.
    fn variable_for(&self, value: &str, purpose: &str) -> String {
        let new = format!("{}_{purpose}", self.name).to_ascii_uppercase();
        let new = new.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        variable_in(value).map_or(new, String::from)
    }
}
