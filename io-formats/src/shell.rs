//! Commands of the shell as sources and sinks of bytes.

use crate::error::excerpt;
use crate::{Error, ErrorKind, Result};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::{Child, Command, Stdio};

/// How much of the end of a failed command's error output is reported.
const REPORTED_BYTES: u64 = 2000;

/// A running command. Reading to its end, or [`Shell::wait`], reports a failure.
pub(crate) struct Shell {
    command: String,
    child: Child,
    /// A file, because a pipe that nobody drains would stall a talkative command.
    errors: File,
}

impl Shell {
    pub fn source(command: &str) -> Result<Self> {
        Self::spawn(command, Stdio::inherit(), Stdio::piped())
    }

    pub fn sink(command: &str) -> Result<Self> {
        Self::spawn(command, Stdio::piped(), Stdio::inherit())
    }

    fn spawn(command: &str, stdin: Stdio, stdout: Stdio) -> Result<Self> {
        let errors = tempfile::tempfile()?;
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut launch = Command::new(shell);
        let child = launch.args([flag, command]).stdin(stdin).stdout(stdout).stderr(errors.try_clone()?).spawn()?;
        Ok(Self { command: command.to_owned(), child, errors })
    }

    /// Closes the command's input and waits for its end.
    pub fn wait(&mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() {
            return Ok(());
        }
        let mut said = Vec::new();
        self.errors.seek(SeekFrom::Start(self.errors.metadata()?.len().saturating_sub(REPORTED_BYTES)))?;
        self.errors.read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said);
        let joint = if said.trim().is_empty() { "" } else { " and said: " };
        let message = format!("the command {} failed ({status}){joint}{}", excerpt(&self.command), said.trim());
        Err(Error::new(ErrorKind::CommandFailed, message))
    }
}

impl Read for Shell {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.child.stdout.as_mut().map_or(Ok(0), |stdout| stdout.read(buffer))?;
        if count == 0 && !buffer.is_empty() {
            self.wait().map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

impl Write for Shell {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.child.stdin.as_mut().map_or(Ok(0), |stdin| stdin.write(bytes)) {
            // The command has gone, and its own last words are the better explanation.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                Err(self.wait().map_or_else(io::Error::other, |()| error))
            }
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Shell {
    /// A command that is dropped early has lost its reader or writer, so its result no longer matters.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
