//! The pieces that screens are made of. Each yields lines of styled text.

pub mod chart;

mod sheet;
pub mod vitals;

pub use crate::report::line::*;
pub use sheet::{LABEL_WIDTH, Offer, Sheet};
