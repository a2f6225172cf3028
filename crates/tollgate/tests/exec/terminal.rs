//! A program's own terminal, as seen from the user's, on which an interactive bash runs.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::common::{World, wait_until};
use crate::{FETCH, has, web_server, worlds};

const PROMPT: &str = "outer> ";
const PATIENCE: Timespec = Timespec {
    tv_sec: 60,
    tv_nsec: 0,
};

struct Shell<'a> {
    world: &'a World,
    bash: Child,
    terminal: File,
    unread: String,
}

impl<'a> Shell<'a> {
    fn open(world: &'a World) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = openpt(flags).unwrap();
        unlockpt(&terminal).unwrap();
        let side = || ioctl_tiocgptpeer(&terminal, flags).unwrap();
        let tollgate = world.command(&[]);
        let variables = tollgate.get_envs();
        let bash = Command::new("setsid")
            .args(["--ctty", "bash", "--norc", "--noediting", "-i"])
            .current_dir(world.path("ws"))
            .env_clear()
            .envs(variables.filter_map(|(name, value)| Some((name, value?))))
            .envs([("PS1", PROMPT), ("TERM", "xterm"), ("NO_COLOR", "1")])
            .env("T", tollgate.get_program())
            .stdin(side())
            .stdout(side())
            .stderr(side())
            .spawn()
            .unwrap();
        let mut shell = Self {
            world,
            bash,
            terminal: terminal.into(),
            unread: String::new(),
        };
        shell.resize(24, 80);
        shell.expect(PROMPT);
        shell
    }

    /// Runs `script` under `exec`. `rest` ends the command line.
    fn exec(&mut self, script: &str, rest: &str) {
        self.world.write("ws/script", script);
        self.send(&format!("$T exec bash script {rest}\n"));
    }

    fn send(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `text`, and returns all that came before it.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        while !self.unread.contains(text) {
            let mut files = [PollFd::new(&self.terminal, PollFlags::IN)];
            let ready = poll(&mut files, Some(&PATIENCE)).unwrap();
            assert!(ready > 0, "{text:?} never came after {:?}", self.unread);
            let mut bytes = [0; 4096];
            let length = self.terminal.read(&mut bytes).unwrap();
            self.unread += &String::from_utf8_lossy(&bytes[..length]);
        }
        let unread = std::mem::take(&mut self.unread);
        let (before, after) = unread.split_once(text).unwrap();
        self.unread = after.into();
        before.into()
    }

    #[track_caller]
    fn expect_status(&mut self, status: i32) -> String {
        let shown = self.expect(PROMPT);
        self.send("echo \"[$?]\"\n");
        has(&self.expect(PROMPT), &format!("[{status}]"));
        shown
    }

    fn resize(&self, ws_row: u16, ws_col: u16) {
        let size = Winsize {
            ws_row,
            ws_col,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        tcsetwinsize(&self.terminal, size).unwrap();
    }

    fn is_raw(&self) -> bool {
        let mode = tcgetattr(&self.terminal).unwrap();
        !mode.local_modes.contains(LocalModes::ICANON)
    }
}

impl Drop for Shell<'_> {
    fn drop(&mut self) {
        _ = self.bash.kill();
        _ = self.bash.wait();
    }
}

fn has_a_terminal_of_its_own(world: &World) {
    let mut shell = Shell::open(world);
    let script = "trap 'stty size' WINCH; stty size; echo $TERM; echo named > $(tty)
        until read -t 0.2 -r line </dev/tty; do :; done; echo got $line; exit 5";
    shell.exec(script, "");
    shell.expect("24 80\r\nxterm\r\nnamed\r\n");
    assert!(shell.is_raw());
    shell.resize(30, 100);
    shell.expect("30 100");
    shell.send("worx\x7fd\r");
    shell.expect("got word\r\n");
    shell.expect_status(5);

    shell.exec("echo ready; exec sleep 100", "");
    shell.expect("ready");
    shell.send("\x03");
    shell.expect_status(130);

    shell.exec("echo ready; read -r line; echo got $line", "");
    shell.expect("ready");
    shell.send("\x1a");
    has(&shell.expect_status(148), "Stopped");
    shell.send("fg\n");
    wait_until("the program has the terminal again", || shell.is_raw());
    shell.send("more\r");
    shell.expect("got more");
    shell.expect_status(0);
}

#[test]
fn keys_size_ctrl_c_and_ctrl_z_reach_the_program() {
    worlds("").iter().for_each(has_a_terminal_of_its_own);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_same_holds_under_bubblewrap() {
    has_a_terminal_of_its_own(&World::new("[sandbox]\nbackend = 'bubblewrap'"));
}

#[test]
fn a_killed_program_leaves_the_terminal_as_it_was() {
    let world = World::new("");
    let mut shell = Shell::open(&world);
    shell.exec(r"stty raw; printf '\e[?1049h\e[?25l'; kill -9 $$", "");
    has(&shell.expect_status(137), "\x1b[?1049l\x1b[?25h");
    assert!(!shell.is_raw());
}

#[test]
fn the_users_terminal_is_never_handed_over() {
    let world = World::new("");
    let mut shell = Shell::open(&world);
    let script = "stty -icanon <&1; test -t 1 && echo ready";
    shell.exec(script, "</dev/null; stty -a");
    shell.expect("ready\r\n");
    has(&shell.expect(PROMPT), " icanon");
}

#[test]
fn a_pipeline_or_the_background_takes_the_terminal_only_for_input() {
    let world = World::new("");
    let mut shell = Shell::open(&world);
    shell.exec("echo one; echo two", "| tr a-z A-Z");
    shell.expect("ONE\r\nTWO\r\n");
    shell.expect_status(0);
    shell.exec("read -r line; echo got $line", "| tr a-z A-Z");
    wait_until("the program wants input", || shell.is_raw());
    shell.send("word\r");
    shell.expect("GOT WORD\r\n");
    shell.expect_status(0);
    shell.exec("echo behind; exit 4", "& wait $!");
    has(&shell.expect_status(4), "behind");
}

/// Maps a made-up name to a server on loopback: the user's own proxy stands in for every host.
#[test]
fn only_the_person_answers_a_question_about_a_host() {
    let world = World::new("");
    let mut shell = Shell::open(&world);
    shell.send(&format!(
        "export HTTP_PROXY=http://127.0.0.1:{}\n",
        web_server()
    ));
    shell.expect(PROMPT);
    // It owns the screen, and says yes in every way that it has.
    let script = format!(
        "stty raw -echo; printf '\\e[?1049h\\e[?1000h'
        while :; do printf 'y\\r\\n' | tee /dev/tty >&0; sleep 0.05; done &
        set -- packages.test:80\n{FETCH}
        read -r -n 1 key; echo key=$key"
    );
    for (answer, status) in [("n\n", "403"), ("y\n", "200")] {
        shell.exec(&script, "");
        shell.expect("\x1b[?1049l\x1b[?1000l");
        let question = shell.expect("Allow?");
        has(&question, "packages.test");
        assert!(!question.contains("y\r\n") && !shell.is_raw());
        shell.send(answer);
        shell.expect("\x1b[?1049h\x1b[?1000h");
        shell.expect(&format!("HTTP/1.1 {status}"));
        shell.send("k");
        shell.expect("key=k");
        shell.expect_status(0);
    }
}
