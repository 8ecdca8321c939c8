//! What only MySQL and Galera can show. `.ci/databases` installs them, and runs these tests.

#[path = "../support/mod.rs"]
mod support;

mod galera;
mod mysql;
