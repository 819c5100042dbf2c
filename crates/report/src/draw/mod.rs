//! What figures are drawn with. Nothing here knows of networks.

pub mod chart;
pub mod colour;
pub mod heatmap;
pub mod raster;
pub mod svg;
pub mod ticks;

/// At most `most` of the indices below `count`, evenly spread, the first and last among them.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let kept = count.min(most);
    (0..kept).map(move |place| if kept == 1 { count / 2 } else { place * (count - 1) / (kept - 1) })
}

/// The least and the greatest of the finite `values`, if there are any.
pub fn extremes(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
