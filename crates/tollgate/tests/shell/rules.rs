//! The id of each rule that a command line can meet, and, apart from that, its wording.

use serde_json::{Value, json};

use crate::{UNASKED, ask, world};

/// A line, its rule, and how the message starts.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    ("rm a.txt", "shell.forbidden", "\"rm\" is a forbidden command"),
    ("ls\0", "shell.over_limit", "the command line holds a NUL character"),
    ("terraform plan", "shell.unlisted", "\"terraform\" is not in shell.allowed_commands"),
    ("git \"$v\"", "shell.maybe_forbidden", "a computed argument may make this \"git push\""),
    ("echo 'open", "shell.unparsed_line", "the command line cannot be parsed: a closing '"),
    ("eval 'ls |'", "shell.unparsed_script", "a script in the command line cannot be parsed"),
    ("cat <()", "shell.bash_quirk", "bash may misread an empty <( )"),
    ("sh -c '[[ a ]]'", "shell.bashism", "\"[[\" means one thing to bash and another to sh"),
    ("$x a", "shell.computed_program", "\"$x\" is a computed program name"),
    ("eval \"$x\"", "shell.computed_script", r#""\"$x\"" is a computed script"#),
    ("cat x | sh", "shell.piped_script", "\"sh\" reads a computed script from its input"),
    ("timeout $t ls", "shell.unquoted_expansion", "\"$t\" may expand to options or a command"),
    ("rg --pre x a", "shell.runs_program", "\"x\" can make another program run"),
    ("PATH=./bin sort", "shell.program_variable", "\"PATH\" is a variable that can change"),
    ("export \"$x=1\"", "shell.computed_variable", "\"$…=1\" sets a variable whose name"),
    ("echo ${x@P}", "shell.prompt_expansion", "\"x@P\" runs the commands in a variable's value"),
    ("x='a[$(ls)]'; echo $((x))", "shell.code_in_value", "\"x=a[$(ls)]\" runs a command if"),
    ("f() { ls; }; unset f", "shell.unset_function", "\"f\" may no longer be a function"),
    ("f() { f; }", "shell.recursive_function", "\"f\" is called before its definition"),
    ("echo {Z..a}", "shell.brace_substitution", "\"{Z..a}\" may expand to a substitution"),
    ("ls >&'$(x)'", "shell.double_expansion", "\"'$(x)'\" is expanded twice after >&"),
    ("cat </dev/tcp/$host/9", "shell.network_redirection", "\"/dev/tcp/$host/9\" opens a network"),
    ("cat ../x", "path.outside_workspace", "\"../x\" is outside the workspace"),
    ("ls > /var/tmp/list", "path.outside_workspace", "\"/var/tmp/list\" is outside the workspace"),
    ("cat /etc/passwd", "path.forbidden", "\"/etc/passwd\" is under the forbidden path \"/etc\""),
    ("ls > .git/config", "path.git_protected", "\".git/config\" decides what git runs"),
];

fn check_cases() -> Vec<Value> {
    let world = world(&format!("{UNASKED}shell.forbidden_commands = ['git push']"));
    let lines: Vec<&str> = CASES.iter().map(|(line, ..)| *line).collect();
    let replies = ask(&world, "check", &lines);
    assert_eq!(replies.len(), CASES.len());
    replies
}

#[test]
fn each_rule_has_its_id() {
    for ((line, rule, _), reply) in CASES.iter().zip(check_cases()) {
        assert_eq!(reply["rule"], *rule, "{line}: {reply}");
    }
}

#[test]
fn each_rule_has_its_wording() {
    for ((line, _, start), reply) in CASES.iter().zip(check_cases()) {
        let message = reply["reason"].as_str().unwrap();
        assert!(message.starts_with(start), "{line}: {reply}");
    }
}

#[test]
fn several_objections_name_the_fix_and_the_setting_once() {
    for value in ["ask", "block"] {
        let world = world(&format!("{UNASKED}shell.unlisted_commands = '{value}'"));
        let reply = ask(&world, "check", &["./a | ./b | ./a | $c"]).remove(0);
        assert_eq!(reply["verdict"], value);
        assert_eq!(reply["setting"], "shell.unlisted_commands");
        let expected = format!(
            "\"$c\" is a computed program name; \"./a\" is not in shell.allowed_commands; \
             \"./b\" is not in shell.allowed_commands; to allow a command, add it to \
             shell.also_allowed (shell.unlisted_commands = \"{value}\")"
        );
        assert_eq!(reply["reason"], expected);
    }
}

#[test]
fn the_autonomy_rules_name_the_setting_that_governs_them() {
    let shell = json!({ "tool": "shell_exec", "args": { "command": "touch a" } });
    let risky = json!({ "tool": "shell_exec", "args": { "command": "ls" }, "risk": "high" });
    let unknown = json!({ "tool": "absent", "args": {} });
    let readonly = "autonomy.level = 'readonly'";
    for (config, call, rule, setting) in [
        ("", &shell, "autonomy.medium_risk", "autonomy.medium_risk"),
        ("", &risky, "autonomy.high_risk", "autonomy.high_risk"),
        ("", &unknown, "autonomy.unknown_tool", "autonomy.high_risk"),
        (
            readonly,
            &shell,
            "autonomy.readonly_process",
            "autonomy.level",
        ),
        (
            readonly,
            &unknown,
            "autonomy.readonly_change",
            "autonomy.level",
        ),
    ] {
        let reply = world(config)
            .lines("check", std::slice::from_ref(call))
            .remove(0);
        assert_eq!(reply["rule"], rule, "{reply}");
        assert_eq!(reply["setting"], setting, "{reply}");
    }
}

#[cfg(feature = "actions")]
#[test]
fn the_rules_of_a_declared_action_name_its_section() {
    let world = world(&format!(
        "{UNASKED}[actions.greet]\ndescription = 'Greet'\ncommand = ['echo', '{{name}}']\n\
         params.name.choices = ['Ada']"
    ));
    for (args, rule, setting) in [
        (
            json!({ "name": "Bob" }),
            "action.bad_value",
            "actions.greet.params.name",
        ),
        (
            json!({ "age": 1 }),
            "action.unknown_parameter",
            "actions.greet.params",
        ),
    ] {
        let call = json!({ "tool": "greet", "args": args });
        let reply = world.lines("check", &[call]).remove(0);
        assert_eq!(reply["rule"], rule, "{reply}");
        assert_eq!(reply["setting"], setting, "{reply}");
    }
}
