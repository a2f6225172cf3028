//! Long tasks: how much of one is cached, and whether a late step costs more than an early one.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::Row;
use super::billing::Bill;
use super::model::read_message;
use super::rig::{Place, Rig, Running};

const TASK: &str = "Read every file under parts.";
const ANSWER: &str = "That is all.";
const TOKEN: &str = "a-token-for-the-benchmark-only-0123456789";
const WINDOW: usize = 100_000;
const FILES: usize = 300;
const FILE_BYTES: usize = 10_000;
/// The two steps that are compared.
const STEPS: [usize; 2] = [300, 3_000];
/// Each is measured over this many steps around it, so that several compactions are among them.
const SPAN: usize = 300;
const ALL_STEPS: usize = STEPS[1] + SPAN / 2;

pub(super) fn long(rig: &Rig) -> Result<Vec<Row>> {
    let mut rows = vec![cache(rig)?];
    let raised = "agent = { max_steps = 10000, max_tokens = 1000000000 }\n";

    let task = Task::new(rig, raised, ALL_STEPS)?;
    task.run()?;
    rows.extend(task.growth("`run`")?);

    for (name, steps) in [
        ("`serve`, one turn", ALL_STEPS),
        ("`serve`, turns of 10", 10),
    ] {
        let task = Task::new(rig, raised, steps)?;
        task.serve(ALL_STEPS / steps)?;
        rows.extend(task.growth(name)?);
    }
    Ok(rows)
}

/// One turn at default settings, which reads each file once.
fn cache(rig: &Rig) -> Result<Row> {
    let task = Task::new(rig, "", FILES)?;
    task.run()?;
    let model = task.model();
    ensure!(model.has_task, "the last request lacks the task");
    let Bill {
        input_tokens,
        cached_tokens,
        ..
    } = model.bill;
    Ok(Row {
        work: format!("Input not read from the cache, in {FILES} steps that read 3 MB"),
        ours: format!("{} tokens", input_tokens - cached_tokens),
        baseline: format!("all input: {input_tokens} tokens"),
        figure: 100.0 * (input_tokens - cached_tokens) as f64 / input_tokens as f64,
        unit: "%",
        target: Some(10.0),
    })
}

/// A workspace full of files, and a model that reads them.
struct Task {
    place: Place,
    config: String,
    model: Arc<Mutex<Model>>,
}

impl Task {
    fn new(rig: &Rig, config: &str, steps_per_turn: usize) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let config = format!(
            "{config}provider = {{ kind = 'anthropic', base_url = 'http://{}', model = 'mock' }}\n",
            listener.local_addr()?
        );
        let place = Place::new(&rig.full, &config)?;
        let mut random = fastrand::Rng::with_seed(1);
        for number in 0..FILES {
            let letter = |index| match index % 80 {
                79 => '\n',
                column if column % 6 == 5 => ' ',
                _ => random.lowercase(),
            };
            let text: String = (0..FILE_BYTES).map(letter).collect();
            place.write(&format!("ws/parts/{number}.txt"), text)?;
        }
        let model = Arc::new(Mutex::new(Model {
            steps_per_turn,
            ..Model::default()
        }));
        let shared = Arc::clone(&model);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let model = Arc::clone(&shared);
                std::thread::spawn(move || answer(&stream, &model));
            }
        });
        Ok(Self {
            place,
            config,
            model,
        })
    }

    fn model(&self) -> MutexGuard<'_, Model> {
        self.model.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) -> Result<()> {
        let mut command = self.place.tollgate(&["run", TASK]);
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        self.model().process = child.id();
        let output = child.wait_with_output()?.stdout;
        let report: Value = serde_json::from_slice(&output).context("`run` gave no report")?;
        let answer = report.get("answer").and_then(Value::as_str);
        ensure!(answer == Some(ANSWER), "the turn ended with {answer:?}");
        Ok(())
    }

    /// Sends `turns` events to one conversation.
    fn serve(&self, turns: usize) -> Result<()> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let gateway = format!("gateway = {{ bind = '{address}', token_env = 'TOKEN' }}");
        self.place
            .write("config.toml", self.config.clone() + &gateway)?;
        let mut command = self.place.tollgate(&["serve"]);
        let server = Running(command.env("TOKEN", TOKEN).stderr(Stdio::null()).spawn()?);
        self.model().process = server.0.id();
        let connect = |_| {
            std::thread::sleep(Duration::from_millis(100));
            TcpStream::connect(address).ok()
        };
        let mut stream = &(0..100)
            .find_map(connect)
            .context("`serve` did not start")?;
        let mut replies = BufReader::new(stream);
        for turn in 0..turns {
            let body = json!({ "text": TASK, "conversation": "long" }).to_string();
            let request = format!(
                "POST /v1/events?wait=60 HTTP/1.1\r\nhost: {address}\r\n\
                authorization: Bearer {TOKEN}\r\nidempotency-key: e{turn}\r\n\
                content-length: {}\r\n\r\n{body}",
                body.len()
            );
            // To send an event again only waits for it again.
            loop {
                let steps = self.model().steps;
                stream.write_all(request.as_bytes())?;
                let reply = read_message(&mut replies)?.unwrap_or_default();
                if reply.contains(ANSWER) {
                    break;
                }
                ensure!(self.model().steps > steps, "turn {turn} got {reply:.500}");
            }
        }
        Ok(())
    }

    fn growth(&self, name: &str) -> Result<[Row; 2]> {
        let model = self.model();
        let [early, late] = STEPS.map(|step| model.usage_around(step));
        let (early, late) = (early?, late?);
        let [first, last] = STEPS;
        let baseline = format!("step {first}");
        let cpu = [late.cpu_seconds, early.cpu_seconds];
        let memory = Row {
            work: format!("{name}: memory at step {last}"),
            ours: format!("{:.1} MB", late.megabytes),
            baseline: format!("{baseline}: {:.1} MB", early.megabytes),
            figure: late.megabytes / early.megabytes,
            unit: "x",
            target: Some(1.2),
        };
        let work = format!("{name}: CPU for step {last}");
        Ok([Row::ratio(&work, &baseline, cpu, Some(1.2)), memory])
    }
}

#[derive(Default)]
struct Model {
    steps_per_turn: usize,
    /// The calls that it has made, in all and in this turn.
    steps: usize,
    turn_steps: usize,
    bill: Bill,
    /// Whether the last request held the task.
    has_task: bool,
    process: u32,
    /// That of the process, at each step.
    usage: Vec<Usage>,
}

impl Model {
    /// The status and body of the response.
    fn respond(&mut self, body: &str) -> Result<(u16, Value)> {
        let request: Value = serde_json::from_str(body)?;
        let usage = match self.bill.charge(&request, WINDOW) {
            Ok(usage) => usage,
            Err(message) => {
                let error = json!({ "type": "invalid_request_error", "message": message });
                return Ok((400, json!({ "type": "error", "error": error })));
            }
        };
        self.has_task = body.contains(TASK);
        let text = |text: &str| (json!({ "type": "text", "text": text }), "end_turn");
        let (block, stop_reason) = if body.contains("replaced by your summary") {
            text(&"Some of the files have been read. ".repeat(100))
        } else if self.turn_steps == self.steps_per_turn {
            self.turn_steps = 0;
            text(ANSWER)
        } else {
            (self.next_call()?, "tool_use")
        };
        let message = json!({
            "type": "message",
            "content": [block],
            "stop_reason": stop_reason,
            "usage": usage,
        });
        Ok((200, message))
    }

    fn next_call(&mut self) -> Result<Value> {
        self.usage.push(Usage::of(self.process)?);
        let input = json!({ "path": format!("parts/{}.txt", self.steps % FILES) });
        self.steps += 1;
        self.turn_steps += 1;
        let id = format!("toolu_{:024}", self.steps);
        Ok(json!({ "type": "tool_use", "id": id, "name": "file_read", "input": input }))
    }

    /// The mean for one step.
    fn usage_around(&self, step: usize) -> Result<Usage> {
        let Some(span @ [first, .., last]) = self.usage.get(step - SPAN / 2..step + SPAN / 2)
        else {
            bail!("the task ended at step {}", self.steps);
        };
        Ok(Usage {
            cpu_seconds: (last.cpu_seconds - first.cpu_seconds) / (SPAN - 1) as f64,
            megabytes: span.iter().map(|usage| usage.megabytes).sum::<f64>() / SPAN as f64,
        })
    }
}

struct Usage {
    cpu_seconds: f64,
    /// The resident size.
    megabytes: f64,
}

impl Usage {
    fn of(process: u32) -> Result<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
        let after_name = stat.rsplit(") ").next().unwrap_or_default();
        // User and system time, in hundredths of a second.
        let ticks = after_name
            .split(' ')
            .skip(11)
            .take(2)
            .map(str::parse::<f64>);
        let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let resident = resident.context("the process has ended")?;
        Ok(Self {
            cpu_seconds: ticks.sum::<Result<f64, _>>()? / 100.0,
            megabytes: resident.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6,
        })
    }
}

/// Answers requests until the connection closes, or one comes that has no body.
fn answer(mut stream: &TcpStream, model: &Mutex<Model>) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(request) = read_message(&mut reader)? {
        let mut model = model.lock().unwrap_or_else(PoisonError::into_inner);
        let (status, body) = model.respond(&request)?;
        let body = body.to_string();
        let head = format!(
            "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    }
    Ok(())
}
