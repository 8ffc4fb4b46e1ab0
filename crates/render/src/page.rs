//! One HTML page that needs no other file, no script and no network. All text is escaped.

use base64::{Engine, engine::general_purpose::STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{Bars, Logo, Plot, Table, Tiles};

/// A part of a page. Figures have a caption.
#[derive(Clone, Debug)]
pub enum Block {
    /// A paragraph.
    Text(String),
    /// A plot.
    Plot(String, Plot),
    /// Bars.
    Bars(String, Bars),
    /// A sequence logo.
    Logo(String, Logo),
    /// A table of many narrow cells, which their shades speak for.
    Map(String, Table),
    /// A grid of images.
    Tiles(String, Tiles),
    /// A table.
    Table(String, Table),
}

/// A report.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// Its title.
    pub title: String,
    /// Sentences that open it.
    pub findings: Vec<String>,
    /// Each section's heading and content.
    pub sections: Vec<(String, Vec<Block>)>,
}

impl Page {
    /// An empty page.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds a section, unless it is empty.
    pub fn section(&mut self, heading: impl Into<String>, blocks: impl IntoIterator<Item = Block>) {
        let blocks: Vec<Block> = blocks.into_iter().collect();
        self.sections.extend((!blocks.is_empty()).then(|| (heading.into(), blocks)));
    }

    /// The page as an HTML document.
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (self.title) }
                    ul.findings { @for finding in &self.findings { li { (finding) } } }
                    @for (heading, blocks) in &self.sections {
                        h2 { (heading) }
                        div.blocks { @for block in blocks { (block.markup()) } }
                    }
                }
            }
        };
        page.into_string()
    }
}

impl Block {
    fn markup(&self) -> Markup {
        match self {
            Self::Text(text) => html! { p.wide { (text) } },
            // plotters escapes the text within a plot.
            Self::Plot(caption, plot) => {
                html! { figure { figcaption { (caption) } (PreEscaped(plot.svg())) } }
            }
            Self::Bars(caption, bars) => {
                html! { figure { figcaption { (caption) } (bars.markup()) } }
            }
            Self::Logo(caption, logo) => {
                html! { figure.wide { figcaption { (caption) } div.scroll { (logo.markup()) } } }
            }
            Self::Map(caption, table) => {
                html! { figure.wide { figcaption { (caption) } div.scroll.map { (table.markup()) } } }
            }
            Self::Tiles(caption, tiles) => html! {
                figure.wide {
                    figcaption { (caption) }
                    img alt=(caption) src={ "data:image/png;base64," (STANDARD.encode(tiles.png())) };
                }
            },
            Self::Table(caption, table) => {
                html! { figure.wide { figcaption { (caption) } div.scroll { (table.markup()) } } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Mark, Series};

    #[test]
    fn text_stays_text_everywhere() {
        let hostile = || String::from("\"><script>alert(1)</script>");
        let plot = Plot::new(hostile(), hostile())
            .with([Series::new(hostile(), Mark::Line, [(0.0, 1.0)])])
            .marker(0.0, hostile());
        let tiles = Tiles { images: vec![vec![0.0]], shape: [1; 3], across: 1, range: None };
        let table = Table::new([hostile()], [vec![hostile(), hostile()]]);
        let mut page = Page { findings: vec![hostile()], ..Page::new(hostile()) };
        page.section(
            hostile(),
            [
                Block::Text(hostile()),
                Block::Plot(hostile(), plot),
                Block::Bars(
                    hostile(),
                    Bars { series: vec![hostile()], rows: vec![(hostile(), vec![0.5])] },
                ),
                Block::Tiles(hostile(), tiles),
                Block::Table(hostile(), table),
            ],
        );
        let html = page.html();
        assert!(!html.contains("<script"));
        assert_eq!(html.matches("&quot;&gt;&lt;script&gt;").count(), 19);
    }
}
