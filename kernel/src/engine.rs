//! The policy engine: the one way from a call to its result.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::coerce::{coerce, has_quoted};
use crate::receipt::canonical;
use crate::{
    Action, Answer, Approver, Call, Cancel, Decision, Effect, Error, Journal, Kind, Layer, Output,
    Permit, Plan, Question, Record, Request, Risk, Ruling, Secrets, Sender, Session, Signer, Spec,
    Status, Toolset, Verdict, digest,
};

/// Judges calls, runs those that pass, and signs what they return.
#[non_exhaustive]
pub struct Engine {
    /// The cascade, in any order.
    pub layers: Vec<Arc<dyn Layer>>,
    /// The tools. The first toolset that owns a name gets its calls.
    pub toolsets: Vec<Arc<dyn Toolset>>,
    /// Without one, no receipts are issued.
    pub signer: Option<Signer>,
    /// Told of every call.
    pub journals: Vec<Arc<dyn Journal>>,
    /// Redacted from everything that is recorded or returned.
    pub secrets: Secrets,
    clock: Box<dyn Fn() -> u64 + Send + Sync>,
}

/// Why a call gave no output.
enum Stop {
    Blocked(u8, String),
    Failed(Error),
}

/// A person's yes, and what it was given to.
struct Approval {
    by: String,
    /// Whether it holds for the session.
    lasts: bool,
    decision: Decision,
    shown: Option<String>,
}

impl Engine {
    /// An engine with no layers and no tools. `clock` gives milliseconds since 1970.
    pub fn new(clock: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        let (layers, toolsets, signer, journals, secrets) = Default::default();
        Self {
            layers,
            toolsets,
            signer,
            journals,
            secrets,
            clock: Box::new(clock),
        }
    }

    /// Decides, runs the call if it may run, and enters what happened in the ledger.
    pub fn call(
        &self,
        session: &mut Session,
        call: &Call,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Record {
        let call = self.normalise(session, call, cancel);
        self.secrets.update();
        let (seq, turn, time) = (session.next_seq(), session.turn, (self.clock)());
        let (tool, args) = (
            self.secrets.redact(call.tool.clone()),
            self.secrets.redact_json(&call.args),
        );
        let mut record = Record {
            seq,
            turn,
            time,
            tool,
            args,
            ..Record::default()
        };
        match self.cascade(session, &call, &mut record, approver, cancel) {
            Ok(output) => self.sign(session, &mut record, output),
            Err(Stop::Failed(error)) => record.error = Some(self.secrets.redact(error.to_string())),
            Err(Stop::Blocked(layer, reason)) => {
                (record.status, record.layer) = (Status::Blocked, Some(layer));
                record.error = Some(self.secrets.redact(blocked(layer, &reason)));
            }
        }
        for journal in &self.journals {
            if let Err(error) = journal.end(session, &record) {
                record = unrecorded(record, &error);
            }
        }
        session.enter(record.clone());
        record
    }

    /// Decides, and runs nothing. Fails if the arguments are bad.
    pub fn check(
        &self,
        session: &Session,
        call: &Call,
        cancel: &Cancel,
    ) -> Result<Decision, Error> {
        self.decide(session, &self.normalise(session, call, cancel), cancel)
    }

    /// Asks the layers about a sender alone, so that a stranger's message costs no model turn.
    pub fn admit(&self, sender: &Sender) -> Result<(), Error> {
        self.refusal(sender).map_or(Ok(()), |(layer, reason)| {
            Err(Error::new(blocked(layer, &reason)))
        })
    }

    /// Whether the ledger holds a receipted call of `tool` with `args` that gave exactly `value`.
    pub fn verify(&self, session: &Session, tool: &str, args: &Value, value: &str) -> bool {
        let call = self.normalise(session, &Call::new(tool, args.clone()), &Cancel::default());
        let (args, result) = (self.secrets.redact_json(&call.args), digest(value));
        let mut receipted = session
            .ledger
            .iter()
            .filter(|record| record.receipt.is_some());
        receipted
            .any(|record| record.tool == tool && record.args == args && record.digest == result)
    }

    /// The tools to offer. Those that change something also take `cites`.
    pub fn specs(&self, cancel: &Cancel) -> Vec<Spec> {
        let mut specs: Vec<Spec> = self
            .toolsets
            .iter()
            .flat_map(|toolset| toolset.specs(cancel))
            .collect();
        let citing = specs
            .iter_mut()
            .filter(|spec| !spec.read_only && self.signer.is_some());
        for properties in
            citing.filter_map(|spec| spec.schema.get_mut("properties")?.as_object_mut())
        {
            properties.insert(
                "cites".into(),
                json!({ "type": "array", "items": { "type": "string" } }),
            );
        }
        specs
    }

    /// Puts every toolset in its safe state.
    pub fn halt(&self) {
        self.toolsets.iter().for_each(|toolset| toolset.halt());
    }

    /// Judge, ask, journal, run. This is the only place that makes a [`Permit`].
    fn cascade(
        &self,
        session: &mut Session,
        call: &Call,
        record: &mut Record,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<Output, Stop> {
        let mut decision = self.decide(session, call, cancel).map_err(Stop::Failed)?;
        record.effects = decision
            .plan
            .effects
            .iter()
            .map(|effect| effect.bare(&self.secrets))
            .collect();
        pass(&decision)?;
        let unknown = || {
            Stop::Failed(Error::new(format!(
                "there is no tool named {:?}",
                call.tool
            )))
        };
        let toolset = self.toolset(call).ok_or_else(unknown)?;
        let mut approval: Option<Approval> = None;
        while needs_approval(&decision, approval.as_ref()) {
            approval =
                Some(self.approve(session, call, toolset, decision.clone(), approver, cancel)?);
            record.approved_by = approval.as_ref().map(|approval| approval.by.clone());
            cancel.check().map_err(Stop::Failed)?;
            // While a person thought it over, the sender may have been turned away, or a new
            // question arisen.
            decision = self.judge(session, call, decision.plan, cancel);
            pass(&decision)?;
        }
        cancel.check().map_err(Stop::Failed)?;
        for journal in &self.journals {
            journal
                .begin(session, record)
                .map_err(|error| Stop::Blocked(6, error.to_string()))?;
        }
        session.outside_text |= decision.plan.outside_text;
        let permit = Permit {
            call,
            effects: &decision.plan.effects,
            sender: &session.sender,
            secrets: &self.secrets,
            shown: approval
                .as_ref()
                .and_then(|approval| approval.shown.as_deref()),
            receipt_for: &|value: &str| {
                self.receipt(session, record, &digest(self.secrets.redact(value.into())))
            },
        };
        let output = toolset.run(permit, cancel).map_err(Stop::Failed)?;
        if let Some(approval) = approval.filter(|approval| approval.lasts) {
            // The approval also covers the state that the call itself has left.
            let key = approval_key(
                session,
                call,
                &approval.decision,
                toolset.preview(call).as_deref(),
            );
            session.approvals.insert(key, approval.by);
        }
        Ok(output)
    }

    /// The call as tools and layers see it: without `cites`, and with the types that its schema
    /// asks for.
    fn normalise(&self, session: &Session, call: &Call, cancel: &Cancel) -> Call {
        let mut call = call.normalised();
        if call.args.is_object()
            && has_quoted(&call.args)
            && self.refusal(&session.sender).is_none()
            && let Some(schema) = self
                .toolset(&call)
                .and_then(|toolset| toolset.schema(&call.tool, cancel))
        {
            coerce(&mut call.args, &schema);
        }
        call
    }

    /// The evaluator that `check` and `call` share.
    fn decide(&self, session: &Session, call: &Call, cancel: &Cancel) -> Result<Decision, Error> {
        let unknown = || Plan::new(Risk::High, Vec::new());
        let plan = match self.toolset(call) {
            Some(_) if !call.args.is_object() => Err(Error::new(INCOMPLETE)),
            Some(toolset) => toolset.plan(call),
            None => Ok(unknown()),
        };
        // A stranger learns nothing about the arguments.
        let mut plan = plan.or_else(|error| {
            self.refusal(&session.sender)
                .map(|_| unknown())
                .ok_or(error)
        })?;
        plan.risk = plan.risk.max(call.risk);
        plan.effects.extend(
            call.cites
                .iter()
                .map(|cite| Effect::new(Kind::CITATION, Action::Read, cite)),
        );
        Ok(self.judge(session, call, plan, cancel))
    }

    fn judge(&self, session: &Session, call: &Call, plan: Plan, cancel: &Cancel) -> Decision {
        let (known, risk, effects) = (
            self.toolset(call).is_some(),
            plan.risk,
            plan.effects.as_slice(),
        );
        let rulings = match self.refusal(&session.sender) {
            Some((layer, reason)) => vec![Ruling {
                layer,
                verdict: Verdict::Block(reason),
            }],
            None => self.rulings(&Request {
                session,
                call,
                known,
                risk,
                effects,
                cancel,
            }),
        };
        Decision { plan, rulings }
    }

    /// Asks the layers in order of number, up to the first block.
    fn rulings(&self, request: &Request<'_>) -> Vec<Ruling> {
        let kinds = request.effects.iter().map(|effect| &effect.kind);
        let unguarded: Vec<&Kind> = kinds
            .filter(|kind| !self.layers.iter().any(|layer| layer.guards(kind)))
            .collect();
        let numbers = self
            .layers
            .iter()
            .map(|layer| layer.number())
            .chain(unguarded.iter().map(|kind| kind.layer));
        let mut rulings = Vec::new();
        for number in numbers.collect::<BTreeSet<u8>>() {
            let missing = unguarded.iter().filter(|kind| kind.layer == number);
            let missing = missing.map(|kind| {
                Verdict::Block(format!("no layer in this build guards a {}", kind.name))
            });
            let layers = self.layers.iter().filter(|layer| layer.number() == number);
            let given = layers.map(|layer| {
                layer
                    .judge(request)
                    .unwrap_or_else(|e| Verdict::Block(e.to_string()))
            });
            let verdict = Verdict::strictest(missing.chain(given));
            let last = matches!(verdict, Verdict::Block(_));
            rulings.push(Ruling {
                layer: number,
                verdict,
            });
            if last {
                break;
            }
        }
        rulings
    }

    /// Puts all the layers' questions at once, and returns who said yes.
    fn approve(
        &self,
        session: &mut Session,
        call: &Call,
        toolset: &dyn Toolset,
        decision: Decision,
        approver: &dyn Approver,
        cancel: &Cancel,
    ) -> Result<Approval, Stop> {
        let shown = toolset.preview(call);
        let key = approval_key(session, call, &decision, shown.as_deref());
        if let Some(by) = session.approvals.get(&key) {
            return Ok(Approval {
                by: by.clone(),
                lasts: true,
                decision,
                shown,
            });
        }
        let questions = decision.questions();
        let layer = questions.first().map_or(0, |&(layer, _)| layer);
        let preview = self
            .secrets
            .redact(shown.clone().unwrap_or_else(|| format!("{:#}", call.args)));
        let reasons = questions
            .iter()
            .map(|&(layer, reason)| (layer, self.secrets.redact(reason.into())))
            .collect();
        let question = Question {
            sender: session.sender.clone(),
            tool: call.tool.clone(),
            preview,
            reasons,
        };
        let outcome = match approver.ask(&question, cancel) {
            Answer::Once(by) => {
                return Ok(Approval {
                    by,
                    lasts: false,
                    decision,
                    shown,
                });
            }
            Answer::ForSession(by) => {
                session.approvals.insert(key, by.clone());
                return Ok(Approval {
                    by,
                    lasts: true,
                    decision,
                    shown,
                });
            }
            _ if cancel.check() == Err(Error::Cancelled) => {
                return Err(Stop::Failed(Error::Cancelled));
            }
            Answer::Denied => "approval was denied",
            Answer::TimedOut => "approval timed out",
            Answer::Nobody => "there is nobody to ask for approval",
        };
        let reasons: Vec<&str> = questions.iter().map(|&(_, reason)| reason).collect();
        Err(Stop::Blocked(
            layer,
            format!("{outcome}: {}", reasons.join("; ")),
        ))
    }

    fn sign(&self, session: &Session, record: &mut Record, output: Output) {
        let redact = |text: String| self.secrets.redact(text);
        (record.value, record.error) = (redact(output.value), output.error.map(redact));
        record.exit = output.exit.map(|exit| crate::Exit {
            stderr: redact(exit.stderr),
            ..exit
        });
        record.digest = digest(&record.value);
        if record.error.is_none() {
            (record.status, record.receipt) =
                (Status::Ok, self.receipt(session, record, &record.digest));
        }
    }

    fn receipt(&self, session: &Session, record: &Record, result: &str) -> Option<String> {
        Some(self.signer.as_ref()?.sign(
            &session.id,
            record.seq,
            &record.tool,
            &record.args,
            result,
        ))
    }

    fn refusal(&self, sender: &Sender) -> Option<(u8, String)> {
        self.layers
            .iter()
            .filter_map(|layer| Some((layer.number(), layer.admit(sender).err()?.to_string())))
            .min()
    }

    fn toolset(&self, call: &Call) -> Option<&dyn Toolset> {
        self.toolsets
            .iter()
            .map(Arc::as_ref)
            .find(|toolset| toolset.owns(&call.tool))
    }
}

const INCOMPLETE: &str =
    "the arguments are not a whole JSON object, so nothing ran; if they were cut off, send less";

fn needs_approval(decision: &Decision, approval: Option<&Approval>) -> bool {
    let answered = approval
        .map(|approval| approval.decision.questions())
        .unwrap_or_default();
    decision
        .questions()
        .iter()
        .any(|question| !answered.contains(question))
}

/// A yes to one question does not answer another, and a yes to one diff does not cover another.
fn approval_key(
    session: &Session,
    call: &Call,
    decision: &Decision,
    shown: Option<&str>,
) -> String {
    digest(canonical(&json!([
        session.sender,
        call.tool,
        call.args,
        decision.questions(),
        shown
    ])))
}

fn pass(decision: &Decision) -> Result<(), Stop> {
    decision.block().map_or(Ok(()), |(layer, reason)| {
        Err(Stop::Blocked(layer, reason.into()))
    })
}

fn blocked(layer: u8, reason: &str) -> String {
    format!("LAYER {layer} BLOCK: {reason}")
}

/// A read that could not be journalled is withheld. A change has happened, so its record stands.
fn unrecorded(record: Record, error: &Error) -> Record {
    if record.ok() && record.only_reads() {
        let error = Some(format!("the result is withheld: {error}"));
        let (status, value, digest, exit, receipt) = Default::default();
        return Record {
            status,
            value,
            digest,
            exit,
            receipt,
            error,
            ..record
        };
    }
    let outcome = record
        .error
        .as_ref()
        .map_or("it succeeded, but".into(), |earlier| {
            format!("{earlier}; also,")
        });
    let repeated = record
        .error
        .as_ref()
        .is_some_and(|earlier| earlier.ends_with(&error.to_string()));
    if repeated {
        record
    } else {
        Record {
            error: Some(format!("{outcome} {error}")),
            ..record
        }
    }
}
