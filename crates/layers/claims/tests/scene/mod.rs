//! Builds a session from a script, through the real engine, with tools that give the scripted
//! results.
//!
//! `> PROMPT` opens a turn. A call is `VERB TARGET [<= TEXT] => RESULT`, where `RESULT` is `OUTPUT
//! [2> STDERR]`, `blocked`, `failed: WHY`, `exit N: STDERR` or `exit N> STDOUT`. It may start with
//! `steps 1 0: `, the status of each command of the line. `\n` stands for a line break.
//! `NODE__VERB` runs on a node; `action:NAME` is a declared action, and `report:NAME`
//! one that only reads.
#![allow(unreachable_pub, reason = "a test's module")]

use std::sync::Arc;

use serde_json::{Value, json};
use tollgate_claims::ClaimCheck;
use tollgate_kernel::{
    Action, Block, Call, Cancel, Effect, Engine, Error, Exit, Kind, Layer, Message, Nobody, Output,
    Permit, Plan, Request, Review, Reviewer, Risk, Sender, Session, Signer, Source, Spec, Toolset,
    Verdict,
};
use tollgate_text::Secrets;

pub struct Scene(pub Session);

impl Scene {
    pub fn new() -> Self {
        Self(Session::new("scene", Sender::operator("test")))
    }

    pub fn play(&mut self, line: &str) {
        let line = line.replace("\\n", "\n");
        if let Some(prompt) = line.strip_prefix("> ") {
            self.0.turn += 1;
            let message = vec![Block::text(prompt, Source::User)];
            self.0.transcript.push(Message::User(message));
            return;
        }
        let (call, result) = line
            .split_once(" =>")
            .unwrap_or_else(|| panic!("not a call: {line}"));
        let (call, text) = call.split_once(" <= ").unwrap_or((call, ""));
        let (verb, target) = call.split_once(' ').unwrap();
        let (node, verb) = verb
            .split_once("__")
            .map_or((None, verb), |(node, verb)| (Some(node), verb));
        let (tool, kind, action, args) = shape(verb, target, text);
        let tool = node.map_or(tool.into(), |node| format!("{node}__{tool}"));
        let kind = if node.is_some() { "node command" } else { kind };
        let mut effects = vec![Effect::new(Kind::new(kind, 3), action, target)];
        effects.extend((kind == "command").then(|| Effect::new(Kind::PROCESS, action, target)));
        let result = result.trim_start();
        let stepped = result.strip_prefix("steps ");
        let (statuses, result) = stepped.map_or(("", result), |it| it.split_once(": ").unwrap());
        let commands = target.split(['|', ';']).filter(|it| !it.is_empty());
        let steps = commands.zip(statuses.split_whitespace()).map(|(command, status)| {
            json!({ "command": command.trim(), "status": status.parse::<i64>().unwrap() })
        });
        let step = Arc::new(Step {
            effects,
            steps: steps.collect(),
            result: result.into(),
        });
        let mut engine = Engine::new(|| 0, Arc::new(Secrets::default()));
        engine.signer = Some(Signer::new(&[7; 32]));
        engine.layers.push(step.clone());
        engine.toolsets.push(step);
        engine.call(
            &mut self.0,
            &Call::new(tool, args),
            &Nobody,
            &Cancel::default(),
        );
    }

    /// `@RECEIPT@` in the answer stands for the latest receipt.
    pub fn review(&self, answer: &str) -> Review {
        let receipt = self
            .0
            .records()
            .rev()
            .find_map(|record| record.receipt.as_deref());
        ClaimCheck::default().review(&answer.replace("@RECEIPT@", receipt.unwrap_or("")), &self.0)
    }
}

/// The tool, effect and arguments that the real tools have.
fn shape<'a>(verb: &'a str, target: &str, text: &str) -> (&'a str, &'static str, Action, Value) {
    use Action::{Delete, Read, Write};
    match verb {
        "read" => ("file_read", "path", Read, json!({ "path": target })),
        "list" => ("file_list", "path", Read, json!({ "path": target })),
        "search" => (
            "file_search",
            "path",
            Read,
            json!({ "path": target, "pattern": text }),
        ),
        "write" => (
            "file_write",
            "path",
            Write,
            json!({ "path": target, "content": text }),
        ),
        "edit" => {
            let (old, new) = text.split_once(" -> ").unwrap();
            (
                "file_edit",
                "path",
                Write,
                json!({ "path": target, "old": old, "new": new }),
            )
        }
        "delete" => ("file_delete", "path", Delete, json!({ "path": target })),
        "sh" => ("shell_exec", "command", Read, json!({ "command": target })),
        "run" => ("shell_exec", "command", Write, json!({ "command": target })),
        "store" => (
            "memory_store",
            "memory",
            Write,
            json!({ "key": target, "value": text }),
        ),
        "recall" => ("memory_recall", "memory", Read, json!({ "query": target })),
        "forget" => ("memory_forget", "memory", Delete, json!({ "key": target })),
        "get" => ("http_get", "host", Read, json!({ "url": target })),
        "gpio_read" | "i2c_read" => (verb, "gpio device", Read, json!({ "device": target })),
        "gpio_write" | "serial_write" => (
            verb,
            "gpio device",
            Write,
            json!({ "device": target, "value": text }),
        ),
        _ => {
            let (sort, name) = verb.split_once(':').unwrap();
            (
                name,
                "process",
                if sort == "report" { Read } else { Write },
                json!({ "what": target }),
            )
        }
    }
}

/// One call's tool, and the layer that guards it.
struct Step {
    effects: Vec<Effect>,
    steps: Vec<Value>,
    result: String,
}

impl Layer for Step {
    fn number(&self) -> u8 {
        4
    }

    fn guards(&self, _: &Kind) -> bool {
        true
    }

    fn judge(&self, _: &Request<'_>) -> Result<Verdict, Error> {
        Ok(if self.result == "blocked" {
            Verdict::Block("the settings forbid it".into())
        } else {
            Verdict::Pass
        })
    }
}

impl Toolset for Step {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        Vec::new()
    }

    fn owns(&self, _: &str) -> bool {
        true
    }

    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        Ok(Plan::new(Risk::Low, self.effects.clone()))
    }

    fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        if let Some(why) = self.result.strip_prefix("failed: ") {
            return Err(Error::new(why));
        }
        let (stdout, stderr) = self.result.split_once("2> ").unwrap_or((&self.result, ""));
        let mut output = Output::new(format!("{stdout}\n").trim_start());
        let mut exit = Exit::default();
        exit.stderr = stderr.into();
        if let Some(rest) = self.result.strip_prefix("exit ")
            && let Some((code, text)) = rest.split_once([':', '>'])
        {
            exit.exit_code = code.parse().unwrap();
            output.value = String::new();
            *if rest.starts_with(&format!("{code}>")) {
                &mut output.value
            } else {
                &mut exit.stderr
            } = text.trim().into();
            output.error = Some(format!("exit status {code}"));
        }
        if !self.steps.is_empty() {
            output.facts.insert("steps".into(), json!(self.steps));
        }
        output.exit = self
            .effects
            .iter()
            .any(|effect| effect.kind.name == "process")
            .then_some(exit);
        Ok(output)
    }
}
