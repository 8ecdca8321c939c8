//! What the demo prints: the story, a line at a time.
//!
//! On a terminal, a live board of the nodes and their players stays below those lines. A pipe gets
//! plain text, with one handoff, trade and line of chat after each step as a sample of the game.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::cluster::{Cluster, World};
use super::count::{Count, Purse};
use super::game::{Game, News};
use crate::cli::output::plain;
use crate::client::Player;

pub const PLAIN: Style = Style::new();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const ALARM: Style = AnsiColor::Red.on_default().bold();
const BOLD: Style = PLAIN.bold();
const FAINT: Style = PLAIN.dimmed();
const COINS: Style = AnsiColor::Yellow.on_default();

pub struct View {
    began: Instant,
    /// A progress bar that is all message. It draws nothing unless the output is a terminal.
    board: ProgressBar,
    news: Receiver<News>,
    handoffs: Feed,
    trades: Feed,
    chat: Feed,
}

#[derive(Default)]
struct Feed {
    total: u64,
    latest: String,
    /// A pipe has had its sample since the story's last step.
    sampled: bool,
}

impl View {
    pub fn new(news: Receiver<News>) -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is well-formed");
        let board = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
        let [handoffs, trades, chat] = Default::default();
        Self { began: Instant::now(), board: board.with_style(style), news, handoffs, trades, chat }
    }

    /// Tells the next step of the story.
    pub fn say(&mut self, style: Style, text: impl Display) -> Result<()> {
        (self.handoffs.sampled, self.trades.sampled, self.chat.sampled) = (false, false, false);
        self.log(paint(style, text))
    }

    pub fn update(&mut self, cluster: &Cluster, worlds: &[World], game: &Game) -> Result<()> {
        self.read_news()?;
        let mut board = String::new();
        for node in &cluster.nodes {
            let state = match (node.pid(), &node.status) {
                (None, _) => paint(ALARM, "dead, and its disk is gone"),
                (Some(pid), None) => paint(FAINT, format!("pid {pid}, not answering yet")),
                (Some(pid), _) if node.is_leader() => format!("pid {pid}, leads the vault"),
                (Some(pid), _) => paint(FAINT, format!("pid {pid}")),
            };
            board += &format!("\n {}  {state}\n", paint(BOLD, &node.host.node));
            for world in worlds.iter().filter(|world| world.host.node == node.host.node) {
                let players = match game.players_in(world) {
                    Some(players) => String::from_iter(players.iter().map(with_coins)),
                    None => paint(FAINT, "closed"),
                };
                board += &format!("   {:13}{players}\n", world.name);
            }
        }
        let feeds = [("handoffs", &self.handoffs), ("trades", &self.trades), ("chat", &self.chat)];
        for (title, Feed { total, latest, .. }) in feeds {
            board += &format!("\n {total:4} {title:10}{}", paint(FAINT, latest));
        }
        if AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            board = anstream::adapter::strip_str(&board).to_string();
        }
        self.board.set_message(board);
        Ok(())
    }

    pub fn conclude(&mut self, count: &Count) -> Result<()> {
        self.board.finish_and_clear();
        let [handoffs, trades, chat] = [&self.handoffs, &self.trades, &self.chat].map(|f| f.total);
        let (found, lost, doubled) = (count.found.len(), count.lost.len(), count.doubled.len());
        let (all, coins, made) = (found + lost, count.coins, count.coins_made());
        let mark = |is_right| if is_right { paint(GOOD, '✓') } else { paint(ALARM, '✗') };
        let (players_mark, coins_mark) = (mark(lost + doubled == 0), mark(coins == made));
        self.print(format!(
            "\nAfter {handoffs} handoffs, {trades} trades, {chat} lines of chat and one lost host:\n  \
             {players_mark} {found} of {all} players, {lost} lost, {doubled} doubled\n  \
             {coins_mark} {coins} of {made} coins"
        ))
    }

    fn read_news(&mut self) -> Result<()> {
        while let Ok(news) = self.news.try_recv() {
            let (feed, line) = match news {
                News::Handoff { player, from, to } => {
                    (&mut self.handoffs, format!("{player} walks from {from} to {to}"))
                }
                News::Trade { giver, taker, coins } => {
                    (&mut self.trades, format!("{giver} gives {taker} {coins} coins"))
                }
                News::Chat { player, speech } => {
                    (&mut self.chat, plain(format!("{player} says \"{speech}\"")))
                }
            };
            let is_sample = self.board.is_hidden() && !feed.sampled;
            *feed = Feed { total: feed.total + 1, latest: line.clone(), sampled: true };
            if is_sample {
                self.log(format!("  {line}"))?;
            }
        }
        Ok(())
    }

    fn log(&self, line: String) -> Result<()> {
        let time = format!("{:5.1}s", self.began.elapsed().as_secs_f64());
        self.print(format!("{} {line}", paint(FAINT, time)))
    }

    fn print(&self, text: String) -> Result<()> {
        let written = self.board.suspend(|| writeln!(anstream::stdout(), "{text}"));
        written.context("cannot write to standard output")
    }
}

fn with_coins(player: &Player) -> String {
    let coins = player.state().ok().flatten().map_or(0, |Purse { coins }| coins);
    format!("{} {}  ", player.id(), paint(COINS, coins))
}

fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}
