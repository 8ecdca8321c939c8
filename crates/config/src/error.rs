//! What is wrong with a file, where, and what to do about it. No error quotes a line of a file,
//! since the file may be, or hold by mistake, a secret.

use std::fmt;
use std::path::{Path, PathBuf};

/// A fault in a text or a value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {remedy}")]
pub struct Problem {
    /// Counted from 1.
    pub line: Option<usize>,
    pub cause: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into(), remedy: remedy.into() }
    }

    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn at(self, path: &Path) -> ConfigError {
        ConfigError { path: path.to_owned(), problem: self }
    }
}

/// A fault in a file. It prints as one line, and ends a command with exit status 78.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    pub path: PathBuf,
    pub problem: Problem,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.problem.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.problem)
    }
}
