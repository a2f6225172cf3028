//! Assembles a seccomp filter.
//!
//! The filter needs several error codes and a bound on call numbers, and it is loaded for every
//! command, at a cost that grows with its longest path. So it is a search tree over ranges of
//! calls.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, c_long};

// The fields of the kernel's `seccomp_data`.
const CALL_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;

/// The kernel's `sock_filter`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Instruction {
    code: u16,
    if_true: u8,
    if_false: u8,
    value: u32,
}

pub(super) type Program = Vec<Instruction>;

/// What the kernel does with a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Answer(u32);

pub(super) const ALLOW: Answer = Answer(libc::SECCOMP_RET_ALLOW);
pub(super) const NOTIFY: Answer = Answer(libc::SECCOMP_RET_USER_NOTIF);

pub(super) const fn fail(errno: i32) -> Answer {
    Answer(libc::SECCOMP_RET_ERRNO | errno.cast_unsigned())
}

/// Holds when 32 bits of a call's arguments, masked, equal a value.
#[derive(Clone, Copy)]
pub(super) struct Test {
    offset: u32,
    mask: u32,
    value: u32,
}

/// A test of an argument's low half, which is all that the kernel reads of an `int`.
pub(super) const fn is(argument: u32, value: i32) -> Test {
    Test {
        offset: ARGUMENTS_OFFSET + 8 * argument,
        mask: u32::MAX,
        value: value.cast_unsigned(),
    }
}

impl Test {
    pub(super) const fn under(self, mask: i32) -> Self {
        Self {
            mask: mask.cast_unsigned(),
            ..self
        }
    }

    pub(super) const fn high_half(self) -> Self {
        Self {
            offset: self.offset + 4,
            ..self
        }
    }
}

/// Answers for system calls. A call that is not named is allowed.
#[derive(Default)]
pub(super) struct Filter(BTreeMap<c_long, Program>);

impl Filter {
    pub(super) fn always(&mut self, calls: &[c_long], answer: Answer) {
        for &call in calls {
            self.depending(call, &[], answer);
        }
    }

    /// The first case whose tests all hold gives the answer.
    pub(super) fn depending(
        &mut self,
        call: c_long,
        cases: &[(&[Test], Answer)],
        otherwise: Answer,
    ) {
        let mut program = Vec::new();
        for (tests, answer) in cases {
            let mut case = vec![ret(*answer)];
            for test in tests.iter().rev() {
                let mask = (test.mask != u32::MAX).then(|| statement(BPF_ALU | BPF_AND, test.mask));
                // A case has a few tests, so the jump past it is short.
                let compare = Instruction {
                    if_false: case.len() as u8,
                    ..statement(BPF_JMP | BPF_JEQ, test.value)
                };
                case.splice(
                    ..0,
                    [load(test.offset)].into_iter().chain(mask).chain([compare]),
                );
            }
            program.extend(case);
        }
        program.push(ret(otherwise));
        self.0.insert(call, program);
    }

    /// Calls from `first_unknown` up are reported missing. One for another architecture ends the
    /// process.
    pub(super) fn assemble(self, architecture: u32, first_unknown: c_long) -> Program {
        let mut starts = BTreeMap::from([(0, vec![ret(ALLOW)])]);
        starts.extend(self.0.keys().map(|call| (call + 1, vec![ret(ALLOW)])));
        starts.extend(self.0);
        starts.insert(first_unknown, vec![ret(fail(libc::ENOSYS))]);
        let mut ranges: Vec<(c_long, Program)> = starts.into_iter().collect();
        ranges.dedup_by(|later, earlier| later.1 == earlier.1);
        let native = Instruction {
            if_true: 1,
            ..statement(BPF_JMP | BPF_JEQ, architecture)
        };
        [
            vec![
                load(ARCHITECTURE_OFFSET),
                native,
                ret(Answer(libc::SECCOMP_RET_KILL_PROCESS)),
                load(CALL_OFFSET),
            ],
            search(&ranges),
        ]
        .concat()
    }
}

fn search(ranges: &[(c_long, Program)]) -> Program {
    match ranges.split_at(ranges.len() / 2) {
        (lower @ [_, ..], upper @ [(start, _), ..]) => {
            let lower = search(lower);
            let compare = statement(BPF_JMP | BPF_JGE, *start as u32);
            let branch = match u8::try_from(lower.len()) {
                Ok(if_true) => vec![Instruction { if_true, ..compare }],
                Err(_) => vec![
                    Instruction {
                        if_false: 1,
                        ..compare
                    },
                    statement(BPF_JMP, lower.len() as u32),
                ],
            };
            [branch, lower, search(upper)].concat()
        }
        (_, only) => only
            .iter()
            .flat_map(|(_, program)| program)
            .copied()
            .collect(),
    }
}

const fn statement(code: u32, value: u32) -> Instruction {
    Instruction {
        code: code as u16,
        if_true: 0,
        if_false: 0,
        value,
    }
}

const fn load(offset: u32) -> Instruction {
    statement(BPF_LD | BPF_ABS, offset)
}

const fn ret(answer: Answer) -> Instruction {
    statement(BPF_RET, answer.0)
}

/// The program as bubblewrap reads it.
pub(super) fn bytes(program: &Program) -> Vec<u8> {
    let mut bytes = Vec::new();
    for instruction in program {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.if_true, instruction.if_false]);
        bytes.extend(instruction.value.to_ne_bytes());
    }
    bytes
}
