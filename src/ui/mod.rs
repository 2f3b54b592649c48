//! The dashboard. It does no I/O, and decides nothing about health.
//!
//! `App::handle` turns a key into a change of state or an `Effect`. `App::lay_out` turns the state and a snapshot
//! into a `View`: lines of styled text in rectangles. `App::draw` paints that view, and changes nothing.

mod app;
mod details;
mod draw;
mod keys;
mod news;
mod page;
mod screens;
mod ssh;
mod table;
mod theme;
mod travel;
mod viewer;
mod widgets;

pub use app::{App, Effect};
pub use news::Notify;
pub use theme::{Palette, Theme};
pub use travel::{Mode, Travel};

#[cfg(test)]
mod tests;
