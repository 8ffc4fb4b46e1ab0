//! Pictures, plots and a self-contained HTML page, all from plain numbers.

mod bars;
mod logo;
mod page;
mod plot;
mod table;
mod tiles;

pub use bars::Bars;
pub use logo::Logo;
pub use page::{Block, Page};
pub use plot::{Mark, Plot, Series};
pub use table::{Table, decimals};
pub use tiles::Tiles;
