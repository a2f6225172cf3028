//! The kernel of Tollgate: the agent loop, the policy engine and the receipt signer.
//!
//! It does no I/O and knows no tool, layer or provider by name; they plug in through its traits.
//! Start at [`Engine::call`], the one way to run a tool, and [`Agent::turn`], the loop around it.
#![forbid(unsafe_code)]

mod agent;
mod approval;
mod call;
mod cancel;
mod content;
mod context;
mod effect;
mod engine;
mod error;
mod layer;
mod permit;
mod process;
mod provider;
mod reason;
mod receipt;
mod record;
mod redact;
mod report;
mod session;
mod tool;
mod transcript;
mod turn;

pub use agent::{Agent, Channel, Event, Limits};
pub use approval::{Answer, Approver, Nobody, Question, StandingApprovals};
pub use call::{Call, Risk, Sender};
pub use cancel::{Cancel, CancelSource};
pub use content::{Block, Content, Image, Source};
pub use context::{ContextPolicy, Feedback, Notice, Step};
pub use effect::{Action, Effect, Kind};
pub use engine::{Authorized, Engine, Finished};
pub use error::Error;
pub use layer::{Decision, Layer, Request, Verdict};
pub use permit::Permit;
pub use process::{Exit, Launcher, Process};
pub use provider::{Prompt, Provider, Reasoning, Reply};
pub use reason::Reason;
pub use receipt::{Signer, digest};
pub use record::{Journal, Outcome, Record};
pub use redact::Redactor;
pub use report::{Report, Review, Reviewer, Unverified};
pub use session::{Session, Store};
pub use tool::{Output, Plan, Spec, Toolset};
pub use transcript::{Exchange, Message};
