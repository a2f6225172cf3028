//! The kernel of Tollgate: the agent loop, the policy engine and the receipt signer.
//!
//! It does no I/O and knows no tool, layer or provider by name; they plug in through its traits.
//! Start at [`Engine::call`], the one way to run a tool, and [`Agent::turn`], the loop around it.
#![forbid(unsafe_code)]

mod agent;
mod approval;
mod call;
mod cancel;
mod coerce;
mod effect;
mod engine;
mod error;
mod layer;
mod permit;
mod process;
mod provider;
mod receipt;
mod record;
mod report;
mod secrets;
mod session;
mod tool;
mod transcript;

pub use agent::{Agent, Channel, Limits};
pub use approval::{Answer, Approver, Nobody, Question};
pub use call::{Call, Risk, Sender};
pub use cancel::Cancel;
pub use effect::{Action, Effect, Kind};
pub use engine::Engine;
pub use error::Error;
pub use layer::{Decision, Layer, Request, Ruling, Verdict};
pub use permit::Permit;
pub use process::{Exit, Launcher, Process};
pub use provider::{Event, Prompt, Provider, Reasoning, Reply};
pub use receipt::{Signer, digest};
pub use record::{Journal, Record, Status};
pub use report::{Report, Review, Reviewer, Unverified};
pub use secrets::{Detector, Secrets};
pub use session::{Session, Store};
pub use tool::{Output, Plan, Spec, Toolset};
pub use transcript::{Exchange, Message};
