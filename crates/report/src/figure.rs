//! A finished drawing.

use crate::draw::svg::{Anchor, Pen, Svg, escaped};

/// One drawing, with the words that go with it.
#[derive(Clone, Debug)]
pub struct Figure {
    /// What it shows, in a few words.
    pub title: String,
    /// How to read it.
    pub caption: String,
    pub(crate) body: String,
    pub(crate) width: f64,
    pub(crate) height: f64,
}

impl Figure {
    /// It as an SVG document, with no script, style sheet or outside reference. The title and the
    /// caption are its metadata, and are not drawn.
    pub fn svg(&self) -> String {
        let (width, height) = (self.width.ceil(), self.height.ceil());
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica,Arial,sans-serif" role="img">
<title>{}</title><desc>{}</desc>
<rect width="{width}" height="{height}" fill="#fff"/>
{}</svg>
"##,
            escaped(&self.title),
            escaped(&self.caption),
            self.body
        )
    }

    /// The same drawing under other words.
    #[must_use]
    pub fn titled(self, title: impl Into<String>, caption: impl Into<String>) -> Self {
        Figure { title: title.into(), caption: caption.into(), ..self }
    }

    /// Several figures as the panels of one, each under its title, in rows about `width` wide.
    pub fn panels(figures: &[Figure], width: f64) -> Figure {
        const HEADING: f64 = 28.0;
        let pen = Pen::sized(13.0).bold();
        let (mut svg, mut left, mut top, mut right, mut bottom) =
            (Svg::default(), 0.0, 0.0, 1.0, 1.0);
        for figure in figures {
            let wide = figure.width.max(pen.width(&figure.title) + 24.0);
            if left > 0.0 && left + wide > width {
                (left, top) = (0.0, bottom);
            }
            svg.text((left + 12.0, top + 18.0), Anchor::Start, pen, &figure.title);
            svg.add(format_args!(
                "<g transform=\"translate({left:.0} {:.0})\">\n{}</g>",
                top + HEADING,
                figure.body
            ));
            left += wide.ceil();
            right = f64::max(right, left);
            bottom = f64::max(bottom, top + HEADING + figure.height.ceil());
        }
        svg.finish(right, bottom)
    }
}
