//! What the model is told in a turn for a member of a role.

use std::sync::Arc;

use tollgate_kernel::{Agent, Block, ContextPolicy, Error, Reply, Session, Step};

use crate::{Role, Roles};

/// Narrows each request to the role's tools, and takes out of the system prompt what the role may
/// not see.
#[derive(Debug, Clone, Default)]
pub struct Briefing {
    roles: Roles,
    /// The parts of the system prompt that only some may see.
    private: Vec<String>,
    /// The system prompt without them.
    public: String,
}

impl Briefing {
    /// A briefing for an agent whose system prompt is `system`, of which `private` are parts.
    pub fn new(roles: Roles, system: &str, private: Vec<String>) -> Self {
        Self {
            public: without(system, &private).unwrap_or_default(),
            roles,
            private,
        }
    }

    /// The roles that it goes by.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// A context policy that gives `policy` each step as the sender's role has it.
    pub fn around(self, policy: Arc<dyn ContextPolicy>) -> impl ContextPolicy {
        Briefed {
            briefing: self,
            policy,
        }
    }

    /// Calls `send` with the step as the sender's role has it.
    pub fn narrow<T>(&self, step: Step<'_>, send: impl FnOnce(Step<'_>) -> T) -> T {
        let Some(role) = self.roles.of(&step.session.sender) else {
            return send(step);
        };
        let mut tools = step.tools.to_vec();
        tools.retain(|tool| role.has_tool(&tool.name));
        let mut agent = step.agent.clone();
        agent.system = self.system_prompt(role, step.agent);
        send(Step {
            agent: &agent,
            session: step.session,
            tools: &tools,
            channel: step.channel,
            cancel: step.cancel,
        })
    }

    fn system_prompt(&self, role: &Role, agent: &Agent) -> String {
        let mut system = if role.has_general_instructions() {
            agent.system.clone()
        } else {
            // A part that is no longer found may still be there, in an altered form.
            without(&agent.system, &self.private).unwrap_or_else(|| self.public.clone())
        };
        if let Some(paths) = &role.paths {
            system += &format!("\n\nThe file tools reach only these paths: {paths:?}.");
        }
        if let Some(instructions) = &role.instructions {
            let instructions = agent.engine.redactor.redact(instructions.trim());
            system += &format!("\n\nThe operator's instructions for this sender:\n{instructions}");
        }
        system
    }
}

/// `text` without any of `parts`, if it holds them all.
fn without(text: &str, parts: &[String]) -> Option<String> {
    parts.iter().try_fold(text.to_owned(), |text, part| {
        text.contains(part).then(|| text.replace(part, ""))
    })
}

struct Briefed {
    briefing: Briefing,
    policy: Arc<dyn ContextPolicy>,
}

impl ContextPolicy for Briefed {
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        self.policy.add_message(session, message);
    }

    fn ask(&self, step: Step<'_>) -> Result<Reply, Error> {
        self.briefing.narrow(step, |step| self.policy.ask(step))
    }
}
