//! Child processes that end with the test, even if the test is killed.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::{project, wait_for, wait_until};

/// An installed program: one that `tests/run` put in `target/tools/bin`, or one on the path.
pub fn tool(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [project("target/tools/bin")].into_iter().chain(std::env::split_paths(&path));
    let found = folders.chain(["/usr/sbin".into()]).map(|dir| dir.join(name)).find(|p| p.is_file());
    found.unwrap_or_else(|| panic!("{name} is not installed; `tests/run install` installs it"))
}

/// A command whose process is killed when the thread that started it ends.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    if cfg!(target_os = "linux") {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", "KILL", "--"]).arg(program);
        command
    } else {
        Command::new(program)
    }
}

/// The `eddyline` binary, untouched by the caller's `EDDYLINE_*` variables.
pub fn eddyline() -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_eddyline"));
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"EDDYLINE_") {
            command.env_remove(name);
        }
    }
    command
}

/// A running program. Dropping it kills it, and shows its last lines if the test is failing.
pub struct Process {
    child: Child,
    output: NamedTempFile,
    label: String,
}

impl Process {
    /// Starts a command from [`command`] or [`eddyline`], keeping its stdout and stderr together.
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        let label = format!("{command:?}");
        let child = command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{label}: {error}")), output, label }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has printed.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// Waits until it has printed `text`. It must not end first.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        wait_until(&format!("the output {text:?}"), || {
            let (ended, printed) = (self.exited(), self.output().contains(text));
            assert!(printed || ended.is_none(), "it ended ({ended:?}) before printing {text:?}");
            printed
        });
    }

    /// How it ended, if it has.
    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Waits for it to end by itself.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.exited())
    }

    /// Sends a signal, unless it has ended.
    pub fn signal(&mut self, signal: Signal) {
        if self.exited().is_none() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// Sends SIGTERM and waits.
    #[track_caller]
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    /// Sends SIGKILL and waits.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            eprintln!("--- {}\n{}", self.label, lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}
