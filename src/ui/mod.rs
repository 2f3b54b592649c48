//! The dashboard. It draws snapshots and turns keys into `Effect`s; it does no I/O and decides nothing about health.

mod app;
mod details;
mod draw;
mod keys;
mod news;
mod page;
mod screens;
mod theme;
mod travel;
mod viewer;
mod widgets;

pub use app::{App, Effect};
pub use draw::draw;
pub use news::Notify;
pub use theme::{Palette, Theme};
pub use travel::{Mode, Travel};

#[cfg(test)]
mod tests;
