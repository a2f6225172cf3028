//! The outline of a line, for those who follow it step by step.

use crate::parse::{Budget, Parser};
use crate::tree::Node;

/// Whether `line` has several commands, and joins them only with pipes, `&&`, `||`, `;` and line
/// ends. The shell itself then starts each of them, once at most.
pub fn is_plain_list(line: &str) -> bool {
    let budget = Budget::default();
    let mut nodes = Vec::new();
    let is_parsed = Parser::new(line, 0, &budget).script(&mut nodes).is_ok();
    let is_single = matches!(nodes.as_slice(), [] | [Node::Simple(_)]);
    is_parsed && !is_single && nodes.iter().all(is_pipeline)
}

fn is_pipeline(node: &Node) -> bool {
    let is_part = |part: &Node| matches!(part, Node::Subshell(command) if is_simple(command));
    match node {
        Node::Then(next) | Node::Branch(next) => is_pipeline(next),
        Node::Sequence(parts) => parts.iter().all(is_part),
        command => is_simple(command),
    }
}

fn is_simple(node: &Node) -> bool {
    let Node::Simple(command) = node else {
        return false;
    };
    let program = command.words.first();
    program.is_none_or(|program| program.text() != "eval")
}
