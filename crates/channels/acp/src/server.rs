//! Answers the editor's requests in order. Only a prompt gets a thread of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, Scope};

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Error, Sender, Session};
use tollgate_sessions::{Listed, Sessions};
use tollgate_sync::Receiver;
use tollgate_text::visible_line;

use crate::connection::{Connection, Request, result};
use crate::conversation::Conversation;
use crate::view::Views;
use crate::{OpenWorkspace, Workspace, acp, command, failure, prompt, refusal};

/// The key of a stored session is this and its workspace.
pub const KEY: &str = "acp:";
const MAX_WORKSPACES: usize = 16;
const MAX_SESSIONS: usize = 256;

/// Speaks the protocol on standard input and output, until the input ends. After a signal it fails
/// with [`Error::Cancelled`].
pub fn serve(sessions: Sessions, open_workspace: OpenWorkspace<'_>) -> Result<(), Error> {
    let (connection, requests) = Connection::open()?;
    thread::scope(|threads| {
        let mut server = Server {
            connection,
            sessions: Arc::new(sessions),
            views: Arc::default(),
            open_workspace,
            workspaces: HashMap::new(),
            conversations: HashMap::new(),
            signalled: Cancel::default(),
            threads,
        };
        let result = server.run(&requests);
        server.conversations.values().for_each(|it| it.cancel());
        server.conversations.values().for_each(|it| it.close());
        result
    })
}

struct Server<'scope, 'env> {
    connection: Arc<Connection>,
    sessions: Arc<Sessions>,
    views: Arc<Views>,
    open_workspace: OpenWorkspace<'env>,
    workspaces: HashMap<PathBuf, Arc<dyn Workspace>>,
    conversations: HashMap<String, Arc<Conversation>>,
    /// Every workspace hears every signal, so any one's token will do.
    signalled: Cancel,
    threads: &'scope Scope<'scope, 'env>,
}

/// What is used of `session/new`, `session/load` and `session/resume`. An MCP server's command,
/// variables and headers are not even read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    cwd: PathBuf,
    session_id: Option<String>,
    mcp_servers: Option<Vec<Value>>,
}

impl Server<'_, '_> {
    fn run(&mut self, requests: &Receiver<Request>) -> Result<(), Error> {
        while let Some(mut request) = requests.receive(&self.signalled)? {
            let Some(id) = request.id.take() else {
                self.take_notification(request);
                continue;
            };
            if let Err(error) = self.answer(&id, request) {
                self.connection.respond(&id, Err(error));
            }
        }
        Ok(())
    }

    fn take_notification(&self, mut request: Request) {
        if request.method == "session/cancel"
            && let Ok(acp::CancelNotification { session_id, .. }) = request.params()
            && let Ok(conversation) = self.conversation(&session_id)
        {
            conversation.cancel();
        }
    }

    fn answer(&mut self, id: &Value, mut request: Request) -> acp::Result<()> {
        let response = match request.method.as_str() {
            "initialize" => result(capabilities())?,
            "session/new" | "session/load" | "session/resume" => return self.open(id, request),
            "session/prompt" => return self.prompt(id.clone(), request.params()?),
            "session/list" => result(self.list(&request.params()?)?)?,
            "session/set_mode" => self.set_mode(&request.params()?)?,
            "session/close" => self.close(&request.params()?)?,
            _ => return Err(acp::Error::method_not_found()),
        };
        self.connection.respond(id, Ok(response));
        Ok(())
    }

    fn open(&mut self, id: &Value, mut request: Request) -> acp::Result<()> {
        let opening: Opening = request.params()?;
        let root = root_of(&opening.cwd)?;
        let workspace = self.workspace(&root)?;
        let mut agent = workspace.agent().map_err(failure)?;
        agent.store = Some(self.sessions.clone());
        let session = match request.method.as_str() {
            "session/new" => self.start(&root)?,
            _ => self.take_over(opening.session_id.as_deref().unwrap_or_default(), &root)?,
        };
        let mut notices = workspace.notices();
        notices.extend(unused_servers(&opening.mcp_servers.unwrap_or_default()));
        let connection = Arc::clone(&self.connection);
        let conversation = Conversation::new(connection, workspace, root, agent, session, notices);
        let conversation = Arc::new(conversation);
        if request.method == "session/load" {
            conversation.replay();
        }
        let response = acp::NewSessionResponse::new(conversation.id.clone());
        let response = response.modes(modes(&conversation));
        self.connection.respond(id, result(response));
        // An editor drops updates for a session that it has not heard of, so this comes last.
        conversation.update(command::list());
        self.conversations
            .insert(conversation.id.clone(), conversation);
        Ok(())
    }

    fn workspace(&mut self, root: &Path) -> acp::Result<Arc<dyn Workspace>> {
        if let Some(workspace) = self.workspaces.get(root) {
            return Ok(Arc::clone(workspace));
        }
        if self.workspaces.len() >= MAX_WORKSPACES {
            return Err(refusal(format!(
                "one process works in at most {MAX_WORKSPACES} folders; restart the agent"
            )));
        }
        let workspace = (self.open_workspace)(root, self.views.clone()).map_err(failure)?;
        self.signalled = workspace.signalled();
        self.workspaces.insert(root.into(), Arc::clone(&workspace));
        Ok(workspace)
    }

    fn start(&self, root: &Path) -> acp::Result<Session> {
        self.check_room()?;
        let started = self.sessions.start(&key_of(root), Sender::operator("acp"));
        started.map_err(failure)
    }

    /// A session's relative paths and approvals would mean something else in another folder.
    fn take_over(&self, id: &str, root: &Path) -> acp::Result<Session> {
        let key = self.sessions.key(id).map_err(failure)?;
        let key = key.ok_or_else(|| unknown_session(id))?;
        if key != key_of(root) {
            let place = key.strip_prefix(KEY).unwrap_or(&key);
            return Err(refusal(format!(
                "that session belongs to {place:?}, and goes on only there"
            )));
        }
        match self.conversations.get(id) {
            Some(open) => open.wait_until_idle()?,
            None => self.check_room()?,
        }
        let session = self.sessions.open(id).map_err(failure)?;
        session.ok_or_else(|| unknown_session(id))
    }

    fn check_room(&self) -> acp::Result<()> {
        if self.conversations.len() >= MAX_SESSIONS {
            return Err(refusal(format!(
                "{MAX_SESSIONS} sessions are open; close one, or restart the agent"
            )));
        }
        Ok(())
    }

    fn prompt(&self, id: Value, request: prompt::Request) -> acp::Result<()> {
        let conversation = Arc::clone(self.conversation(&request.session_id)?);
        let over = conversation.begin()?;
        let (views, flag) = (Arc::clone(&self.views), over.clone());
        let work = move || conversation.answer(&id, request.prompt, &flag, &views);
        let spawned = thread::Builder::new().spawn_scoped(self.threads, work);
        spawned.map(drop).map_err(|error| {
            over.set();
            failure(error)
        })
    }

    fn list(&self, request: &acp::ListSessionsRequest) -> acp::Result<acp::ListSessionsResponse> {
        let mut listed = self.sessions.list().map_err(failure)?;
        if let Some(cwd) = &request.cwd {
            let key = key_of(&root_of(cwd)?);
            listed.retain(|session| session.key == key);
        }
        let described = listed.iter().filter_map(|session| {
            // The editor knows the folder by its own name for it, which may be a link.
            let root = Path::new(session.key.strip_prefix(KEY)?);
            Some(describe(session, request.cwd.as_deref().unwrap_or(root)))
        });
        Ok(acp::ListSessionsResponse::new(described.collect()))
    }

    fn set_mode(&self, request: &acp::SetSessionModeRequest) -> acp::Result<Value> {
        let conversation = self.conversation(&request.session_id)?;
        let workspace = &conversation.workspace;
        let set = workspace.set_mode(&conversation.id, &request.mode_id.0);
        set.map(|()| json!({})).map_err(refusal)
    }

    fn close(&mut self, request: &acp::CloseSessionRequest) -> acp::Result<Value> {
        self.conversation(&request.session_id)?.close();
        self.conversations.remove(&*request.session_id.0);
        Ok(json!({}))
    }

    fn conversation(&self, id: &acp::SessionId) -> acp::Result<&Arc<Conversation>> {
        let conversation = self.conversations.get(&*id.0);
        conversation.ok_or_else(|| unknown_session(&id.0))
    }
}

/// Whichever version the editor asks for, the answer is ours; it may then hang up.
fn capabilities() -> acp::InitializeResponse {
    let prompts = acp::PromptCapabilities::new()
        .image(true)
        .embedded_context(true);
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(prompts)
        .session_capabilities(sessions);
    let name = acp::Implementation::new("tollgate", env!("CARGO_PKG_VERSION")).title("Tollgate");
    acp::InitializeResponse::new(acp::ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(name)
}

fn modes(conversation: &Conversation) -> acp::SessionModeState {
    let workspace = &conversation.workspace;
    let modes = workspace.modes().into_iter();
    let modes = modes.map(|it| acp::SessionMode::new(it.id, it.name).description(it.description));
    acp::SessionModeState::new(workspace.mode(&conversation.id), modes.collect())
}

fn describe(session: &Listed, cwd: &Path) -> acp::SessionInfo {
    let time = session.time.map(jiff::Timestamp::from_millisecond);
    acp::SessionInfo::new(session.id.clone(), cwd)
        .title(visible_line(&session.first_words))
        .updated_at(time.and_then(Result::ok).map(|time| time.to_string()))
}

/// An editor may take its list from the project's own settings, which the agent can write. So only
/// the config can name a program to start.
fn unused_servers(servers: &[Value]) -> Option<String> {
    let names = servers.iter().filter_map(|it| it.get("name")?.as_str());
    let names = Vec::from_iter(names).join(", ");
    (!servers.is_empty()).then(|| {
        format!(
            "The editor's MCP servers are not used: {names:.200}. To use one, make it a node in \
            the config, as `tollgate init --import FILE` does."
        )
    })
}

fn root_of(cwd: &Path) -> acp::Result<PathBuf> {
    let refuse = |cause: &str| refusal(format!("cannot work in {cwd:?}: {cause}"));
    if !cwd.is_absolute() {
        return Err(refuse("cwd must be an absolute path"));
    }
    let root = cwd.canonicalize();
    let root = root.map_err(|error| refuse(&error.to_string()))?;
    if !root.is_dir() || root.parent().is_none() {
        return Err(refuse("open a project's folder"));
    }
    Ok(root)
}

fn key_of(root: &Path) -> String {
    format!("{KEY}{}", root.display())
}

fn unknown_session(id: &str) -> acp::Error {
    let message = format!("there is no session {id:?}; start a new one");
    acp::Error::new(acp::ErrorCode::ResourceNotFound.into(), message)
}
