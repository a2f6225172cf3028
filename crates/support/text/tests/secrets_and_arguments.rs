//! Redaction at a cut, and arguments that a model has put in quotes.

use serde_json::{Value, json};
use tollgate_kernel::{Call, Cancel, Error, Output, Permit, Plan, Spec, Toolset};
use tollgate_text::{Secrets, read_arguments};

#[test]
fn no_cut_leaves_a_piece_of_a_secret() {
    let secrets = Secrets::new(["KEY-ONE-1".into(), "ONE-1-AND-MORE".into()]);
    let text = b"a KEY-ONE-1-AND-MORE b KEY-ONE-1 c";
    for cut in 0..=text.len() {
        let both = [
            secrets.redact_part(text, 0..cut),
            secrets.redact_part(text, cut..text.len()),
        ]
        .concat();
        assert_eq!(
            String::from_utf8(both).unwrap().replace(Secrets::MARK, ""),
            "a  b  c",
            "at {cut}"
        );
    }
}

/// Has one tool, of which only the schema is used.
struct Echo;

impl Toolset for Echo {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        let point = json!({ "type": "object", "properties": { "x": { "type": "number" } } });
        let schema = json!({ "type": "object", "properties": {
            "text": { "type": "string" },
            "times": { "type": "integer" },
            "loud": { "anyOf": [{ "type": "boolean" }, { "type": "null" }] },
            "either": { "type": ["string", "number"] },
            "points": { "type": "array", "items": point },
        } });
        vec![Spec::new("echo", "", schema)]
    }

    fn owns(&self, tool: &str) -> bool {
        tool == "echo"
    }

    fn plan(&self, _: &Call) -> Result<Plan, Error> {
        Err(Error::new("not planned"))
    }

    fn run(&self, _: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        Err(Error::new("not run"))
    }
}

fn coerced(args: &Value) -> Value {
    let mut call = Call::new("echo", args.clone());
    read_arguments(&mut call, Some(&Echo), &Cancel::default());
    call.args
}

#[test]
fn a_quoted_value_is_taken_where_the_schema_leaves_one_meaning() {
    let sent = json!({
        "text": "7", "times": " 2", "loud": "True", "either": "3", "points": "[{\"x\": \"1.5\"}]",
    });
    let meant = json!({
        "text": "7", "times": 2, "loud": true, "either": "3", "points": [{ "x": 1.5 }],
    });
    assert_eq!(coerced(&sent), meant);

    let unclear = json!({ "text": "x", "times": "2.5", "loud": "1", "other": "4" });
    assert_eq!(coerced(&unclear), unclear);
}
