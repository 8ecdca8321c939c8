//! Token files: one token a line, so that a new token can stand beside an old one for a while.

use std::path::Path;

use super::{ConfigError, Problem, read_text, without_bom};
use crate::model::Token;

pub const ZONE_FILE: &str = "zone.token";
pub const OPERATOR_FILE: &str = "operator.token";

/// 256 random bits, in characters that need no quoting anywhere.
pub fn generate() -> Result<Token, getrandom::Error> {
    let mut bits = [0; 32];
    getrandom::fill(&mut bits)?;
    Ok(Token::new(hex::encode(bits)))
}

/// Every token in the file, and at least one.
pub fn read(path: &Path) -> Result<Vec<Token>, ConfigError> {
    parse(&read_text(path)?).map_err(|problem| problem.at(path))
}

pub fn parse(text: &str) -> Result<Vec<Token>, Problem> {
    let mut tokens = Vec::new();
    for (line, number) in without_bom(text).lines().map(str::trim).zip(1..) {
        // A note such as "# old" must never become a token that anyone could guess.
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let token = Token::new(line);
        if token.expose().is_empty() {
            let cause = "the line has a name or quotation marks, but no token";
            return Err(Problem::new(cause, "write the token alone on its line").on_line(number));
        }
        if !token.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            let cause = "the token has a space in it, or a character that is not printable ASCII";
            let remedy = "put each token alone on its line, and save the file as UTF-8";
            return Err(Problem::new(cause, remedy).on_line(number));
        }
        tokens.push(token);
    }
    if tokens.is_empty() {
        let remedy = "write one into it, or delete it and run `zonemesh init` again";
        return Err(Problem::new("the file holds no token", remedy));
    }
    Ok(tokens)
}
