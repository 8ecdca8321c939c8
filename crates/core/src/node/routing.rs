//! What the table of parts is made into: a struct with all of them, and the code that hands each its
//! commands, packets, timers and events.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::parts::Parts;
use crate::context::{Caller, Context, Handled};
use crate::part::{NodeEvent, Part, Spec};
use crate::wire::dialect::Dialect;
use crate::wire::packet::Request;
use crate::wire::schema::{Document, Op};
use crate::wire::{Code, Failure};

/// A command, and the way to its handler.
pub(super) struct Route {
    pub spec: &'static Spec,
    /// The command's place among its part's commands.
    pub index: usize,
    pub run: fn(&mut Parts, &mut Context, usize, &Caller, &Request) -> Handled,
}

static ROUTES: LazyLock<BTreeMap<&str, Route>> = LazyLock::new(|| {
    let mut routes = BTreeMap::new();
    for route in Parts::routes() {
        let name = route.spec.name;
        assert!(routes.insert(name, route).is_none(), "two parts have the command `{name}`");
    }
    routes
});

/// It is made when a zone first needs it.
pub static DIALECT: LazyLock<Dialect> = LazyLock::new(|| Dialect::new(&schema()));

impl Route {
    pub fn of(name: &str) -> Result<&'static Self, Failure> {
        ROUTES.get(name).ok_or_else(|| {
            let nearest = command_names().min_by_key(|known| strsim::levenshtein(name, known));
            let nearest = nearest.unwrap_or_default();
            Code::UnknownCommand.because(format!("no command {name:?}; the nearest is {nearest:?}"))
        })
    }
}

pub fn command_names() -> impl Iterator<Item = &'static str> {
    ROUTES.keys().copied()
}

/// Whether a command may change something. An unknown one does not.
pub fn is_change(command: &str) -> bool {
    ROUTES.get(command).is_some_and(|route| route.spec.once || route.spec.sets)
}

/// The JSON Schema of every request, reply and event.
pub fn schema() -> serde_json::Value {
    let mut document = Document::default();
    for Route { spec, .. } in ROUTES.values() {
        let op = match (spec.once, spec.at_once) {
            (false, _) => Op::Ignored,
            (true, true) => Op::Costly,
            (true, false) => Op::Remembered,
        };
        document.add_command(spec.name, op, spec.fields, spec.reply);
    }
    document.finish()
}

pub(super) fn deliver<P: Part>(
    part: &mut P,
    cx: &mut Context,
    uses: &mut P::Uses<'_>,
    event: &NodeEvent,
) {
    match event {
        NodeEvent::Ended(ended) => part.clean_up(cx, uses, ended),
        NodeEvent::Wake(request, wake) => part.resume(cx, uses, *request, wake),
        other => part.on_event(cx, uses, other),
    }
}

macro_rules! parts {
    ($(
        $name:ident: $part:ty as $Name:ident [$($used:ident),*]
        $(timer($timer:ty))? $(packet($packet:ty))?;
    )*) => {
        use $crate::context::{self, Context, SessionPacket};
        use $crate::model::NodeName;
        use $crate::net::stream::Lane;
        use $crate::part::{Networked, NodeEvent, Part, Timed};
        use $crate::stored::Stored;
        use super::routing::{Route, deliver};

        #[derive(Default)]
        pub(super) struct Parts {
            $($name: $part,)*
        }

        // A name is in scope only below its own line, so a use of a later part is an error.
        #[allow(unused_variables)]
        const _: () = {
            $($(let () = $used;)* let $name = ();)*
        };

        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum AnyTimer {
            Context(context::Timer),
            $($($Name($timer),)?)*
        }

        #[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub(crate) enum AnyPacket {
            Session(SessionPacket),
            $($($Name($packet),)?)*
        }

        parts!(@from context::Timer => AnyTimer::Context);
        parts!(@from SessionPacket => AnyPacket::Session);
        $($(parts!(@from $timer => AnyTimer::$Name);)?)*
        $($(parts!(@from $packet => AnyPacket::$Name);)?)*

        impl AnyPacket {
            pub fn lane(&self) -> Lane {
                match self {
                    Self::Session(packet) => packet.lane(),
                    $($(Self::$Name(packet) => <$part as Networked<$packet>>::lane(packet),)?)*
                }
            }
        }

        impl Parts {
            $(
                /// The part, and the parts that it uses.
                pub fn $name(&mut self) -> (&mut $part, <$part as Part>::Uses<'_>) {
                    type Uses<'a> = <$part as Part>::Uses<'a>;
                    (&mut self.$name, Uses { $($used: &mut self.$used),* })
                }
            )*

            pub fn routes() -> Vec<Route> {
                let mut routes = Vec::new();
                $(routes.extend(<$part>::COMMANDS.iter().enumerate().map(|(index, command)| Route {
                    spec: &command.spec,
                    index,
                    run: |parts, cx, index, caller, request| {
                        let (part, mut uses) = parts.$name();
                        (<$part>::COMMANDS[index].run)(part, cx, &mut uses, caller, request)
                    },
                }));)*
                routes
            }

            pub fn restore(&mut self, cx: &mut Context, stored: &mut Stored) {
                $(
                    let (part, mut uses) = self.$name();
                    part.restore(cx, &mut uses, stored);
                    self.handle_events(cx);
                )*
            }

            pub fn on_timer(&mut self, cx: &mut Context, timer: AnyTimer) {
                match timer {
                    AnyTimer::Context(timer) => cx.on_timer(timer),
                    $($(AnyTimer::$Name(timer) => {
                        let (part, mut uses) = self.$name();
                        Timed::<$timer>::on_timer(part, cx, &mut uses, timer);
                    })?)*
                }
            }

            /// Gives back a packet that belongs to no part.
            pub fn on_packet(&mut self, cx: &mut Context, from: &NodeName, packet: AnyPacket) -> Option<SessionPacket> {
                match packet {
                    AnyPacket::Session(packet) => return Some(packet),
                    $($(AnyPacket::$Name(packet) => {
                        let (part, mut uses) = self.$name();
                        Networked::<$packet>::on_packet(part, cx, &mut uses, from, packet);
                    })?)*
                }
                None
            }

            /// Gives every event that has been emitted to every part. What one part emits meanwhile is
            /// handled before the next part has its turn.
            pub fn handle_events(&mut self, cx: &mut Context) {
                cx.take_events().iter().for_each(|event| self.broadcast(cx, event));
            }

            fn broadcast(&mut self, cx: &mut Context, event: &NodeEvent) {
                $(
                    let (part, mut uses) = self.$name();
                    deliver(part, cx, &mut uses, event);
                    if cx.has_events() {
                        self.handle_events(cx);
                    }
                )*
            }
        }
    };
    (@from $from:ty => $any:ident::$variant:ident) => {
        impl From<$from> for $any {
            fn from(inner: $from) -> Self {
                Self::$variant(inner)
            }
        }
    };
}
pub(super) use parts;

#[cfg(test)]
mod tests {
    use crate::node::AnyPacket;

    /// A node ignores a packet that it cannot read, so an outdated seed would test nothing.
    #[test]
    fn the_fuzzers_seeds_are_packets_of_this_protocol() {
        let seeds = [
            include_str!("../../../../fuzz/seeds/peer/answers"),
            include_str!("../../../../fuzz/seeds/peer/commits"),
            include_str!("../../../../fuzz/seeds/peer/control"),
            include_str!("../../../../fuzz/seeds/peer/instances"),
            include_str!("../../../../fuzz/seeds/peer/journal"),
            include_str!("../../../../fuzz/seeds/peer/maps"),
            include_str!("../../../../fuzz/seeds/peer/matchmaking"),
        ];
        let lines = seeds.iter().flat_map(|seed| seed.lines());
        for packet in lines.filter_map(|line| line.strip_prefix("c ").or(line.strip_prefix("C "))) {
            let packet = packet.replace("$incarnation", r#""aaaaaaaaaaaaaaaa""#);
            let packet = ["$offer", "$call", "$login"]
                .iter()
                .fold(packet, |it, serial| it.replace(serial, "1"));
            if let Err(error) = serde_json::from_str::<AnyPacket>(&packet) {
                panic!("{error}: {packet}");
            }
        }
    }
}
