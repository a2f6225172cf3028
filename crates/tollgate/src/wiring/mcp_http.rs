//! The MCP server at the gateway's `/mcp`.
#![cfg(feature = "mcp-http")]

use std::sync::Arc;
use std::time::Duration;

use tollgate_gateway::Gateway;
use tollgate_inbox::{Inbox, Service};
use tollgate_kernel::{Answer, Approver, Cancel, Error, Question, Session};
use tollgate_mcp::{Oversight, Server};
use tollgate_mcp_http::{Endpoint, Owner};
use tollgate_sync::Notifier;

use crate::runtime::{Runtime, new_session};

/// What each session's server takes from the runtime.
pub(super) struct McpHttp {
    approval_timeout: Duration,
    tools_changed: Notifier,
    switch: tollgate_stop::Switch,
}

impl McpHttp {
    pub(super) fn new(runtime: &Runtime) -> Result<Self, Error> {
        Ok(Self {
            approval_timeout: runtime.approval_timeout(),
            tools_changed: runtime.tools_changed(),
            switch: runtime.switch()?,
        })
    }

    pub(super) fn mount(self, mut gateway: Gateway, service: &mut Service) -> Gateway {
        let (endpoint, arrivals) = Endpoint::new();
        let endpoint = Arc::new(endpoint);
        gateway.mount("/mcp", move |sender, has_credential, request| {
            let endpoint = Arc::clone(&endpoint);
            let owner = Owner {
                sender,
                has_credential,
            };
            Box::pin(async move { endpoint.answer(owner, request).await })
        });
        service.task(move |inbox, shutdown| {
            let each_call = self.switch.or_cancel(shutdown);
            arrivals.serve(shutdown, &|owner, stream| {
                let server = self.server(inbox, owner);
                let served = server.and_then(|it| it.serve_stream(stream, shutdown, &each_call));
                if let Err(error) = served {
                    inbox.warn(&format!("A session of /mcp has failed: {error}"));
                }
            });
            Ok(())
        });
        gateway
    }

    fn server(&self, inbox: &Arc<Inbox>, owner: Owner) -> Result<Server, Error> {
        let session = new_session(owner.sender.clone())?;
        let oversight = Served {
            inbox: Arc::clone(inbox),
            session_id: session.id.clone(),
            owner,
        };
        let mut server = Server::new(inbox.engine(), session, self.approval_timeout);
        server.oversight = Some(Box::new(oversight));
        server.tools_changed = self.tools_changed.clone();
        Ok(server)
    }
}

/// Holds one session to the rules that a chat of `serve` has.
struct Served {
    inbox: Arc<Inbox>,
    session_id: String,
    owner: Owner,
}

impl Oversight for Served {
    fn offers(&self, tool: &str) -> bool {
        self.inbox.roles().offers(&self.owner.sender, tool)
    }

    fn asks_host(&self) -> bool {
        self.owner.has_credential && self.inbox.answers_own_questions(&self.owner.sender)
    }

    fn ask(&self, question: &Question, host: &dyn Approver, cancel: &Cancel) -> Answer {
        let host = self.asks_host().then_some(host);
        self.inbox
            .ask_for_call(&self.session_id, question, host, cancel)
    }

    fn before_call(&self, session: &mut Session) {
        self.inbox.expire_approvals(session);
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.inbox.end_session(&self.session_id);
    }
}
