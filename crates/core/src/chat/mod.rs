//! Chat: channels, whispers, and the operators' `#` commands. Speaking never waits for the disk.

mod channels;
mod errands;
mod moderation;
mod operator;
mod replay;
mod speak;
mod subscriptions;

pub(super) use self::channels::Channels;
pub(super) use self::errands::Errands;
pub(super) use self::speak::check_writable;
