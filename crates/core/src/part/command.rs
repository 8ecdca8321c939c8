//! How a part declares its commands.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::Part;
use crate::context::{Caller, Context, Handled};
use crate::wire::packet::Request;
use crate::wire::reply::Done;

/// What the router and the schema know of a command.
#[derive(Debug)]
pub(crate) struct Spec {
    pub name: &'static str,
    /// Running the command twice would differ from running it once, so its `op` is remembered.
    pub once: bool,
    /// It changes something, though running it twice is the same as running it once.
    pub sets: bool,
    /// Its success leaves without waiting for the disk. That is right if it changes nothing stored, and
    /// reads nothing that a crash could take back in a way that matters, such as a player's state.
    pub at_once: bool,
    /// The command may wait for another zone, another node or the vault.
    pub waits: bool,
    /// The command is about a world's registration. The replies to such commands keep their order.
    pub registers: bool,
    /// It adds to a table that only the vault's disks bound, and is refused while they are short of room.
    pub grows: bool,
    pub operator_only: bool,
    pub fields: fn(&mut SchemaGenerator) -> Schema,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
}

impl Spec {
    /// A command with no flag, whose reply has no fields.
    pub const PLAIN: Self = Self {
        name: "",
        once: false,
        sets: false,
        at_once: false,
        waits: false,
        registers: false,
        grows: false,
        operator_only: false,
        fields: Done::json_schema,
        reply: Done::json_schema,
    };
}

type Handler<P, D> = fn(&mut P, &mut Context, &mut <P as Part>::Uses<'_>, &Caller, D) -> Handled;

pub(crate) struct Command<P: Part> {
    pub spec: Spec,
    pub run: fn(&mut P, &mut Context, &mut P::Uses<'_>, &Caller, &Request) -> Handled,
}

impl<P: Part> Command<P> {
    /// The schema of the `d` that a handler takes.
    pub fn fields_of<D: JsonSchema>(_: Handler<P, D>, generator: &mut SchemaGenerator) -> Schema {
        D::json_schema(generator)
    }
}

/// A part's commands. Each row has the name, the method that handles it, the flags of its [`Spec`],
/// and the type of its reply if that has fields: `"load" => load [waits] -> Player,`.
macro_rules! commands {
    ($($name:literal => $handler:ident [$($flag:ident),*] $(-> $reply:ty)?,)*) => {
        &[$($crate::part::Command {
            spec: $crate::part::Spec {
                name: $name,
                $($flag: true,)*
                fields: |generator| $crate::part::Command::<Self>::fields_of(Self::$handler, generator),
                $(reply: <$reply as schemars::JsonSchema>::json_schema,)?
                ..$crate::part::Spec::PLAIN
            },
            run: |part, cx, uses, caller, request| {
                let plain = &mut String::new();
                part.$handler(cx, uses, caller, request.fields_in(&$crate::DIALECT, plain)?)
            },
        }),*]
    };
}
pub(crate) use commands;
