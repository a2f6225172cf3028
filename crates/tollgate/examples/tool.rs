//! Adds a tool. It passes the cascade and gets a receipt like any other.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use tollgate::Config;
use tollgate::kernel::{
    Call, Cancel, Error, Nobody, Output, Permit, Plan, Risk, Sender, Session, Spec, Toolset,
};

struct WordCount;

#[derive(Deserialize)]
struct Args {
    text: String,
}

impl Toolset for WordCount {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
        vec![Spec::new("word_count", "Count the words in a text.", schema).read_only()]
    }

    fn owns(&self, tool: &str) -> bool {
        tool == "word_count"
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        // It touches nothing, so it has no effects to declare.
        call.parse::<Args>()
            .map(|_| Plan::new(Risk::Low, Vec::new()).own_words())
    }

    fn run(&self, permit: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        let Args { text } = permit.call().parse()?;
        Ok(Output::new(text.split_whitespace().count().to_string()))
    }
}

#[cfg_attr(test, test)]
fn main() -> Result<(), Error> {
    let mut engine = Config::parse("")?.engine()?;
    engine.toolsets.push(Arc::new(WordCount));

    let mut session = Session::new("a-unique-id", Sender::operator("my-program"));
    let call = Call::new("word_count", json!({ "text": "one two three" }));
    println!(
        "{}",
        engine
            .call(&mut session, &call, &Nobody, &Cancel::default())
            .reply()
    );
    assert!(engine.verify(&session, &call.tool, &call.args, "3"));
    assert!(!engine.verify(&session, &call.tool, &call.args, "4"));
    Ok(())
}
