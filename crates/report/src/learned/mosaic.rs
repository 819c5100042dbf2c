//! Small images set out in rows and columns.

use ndarray::{Array2, ArrayView2, s};

use crate::draw::{
    colour::{GREYS, Ramp},
    extremes,
    raster::BLANK,
    svg::{Point, Svg},
};

/// The width and height that a mosaic is scaled to fit.
const EXTENT: usize = 960;
/// The most that a tile is enlarged to, unless it is larger as it is.
const TILE: usize = 64;

/// A grid of tiles with a thin line between them.
pub struct Mosaic {
    levels: Array2<u8>,
    zoom: usize,
    /// From one tile to the next, down and across.
    pitch: (usize, usize),
    /// The top, left, height and width of each tile that has been filled.
    tiles: Vec<[usize; 4]>,
}

/// The values that are black and white in an image by itself. Zero is black, or mid-grey if some
/// values are clearly negative.
pub fn own_range(image: ArrayView2<f64>) -> (f64, f64) {
    let (low, high) = extremes(image.iter().copied()).unwrap_or_default();
    let largest = high.max(-low);
    (if low < -0.02 * largest { -largest } else { 0.0 }, largest)
}

impl Mosaic {
    /// An empty one, with this many rows and columns of tiles of this shape.
    pub fn new((rows, columns): (usize, usize), (height, width): (usize, usize)) -> Self {
        let fitting = (EXTENT / (rows * height).max(columns * width)).min(TILE / height.max(width));
        let zoom = fitting.max(1);
        let gap = zoom.div_ceil(2).min(4);
        let pitch = (height * zoom + gap, width * zoom + gap);
        Mosaic {
            levels: Array2::from_elem((rows * pitch.0, columns * pitch.1), BLANK),
            zoom,
            pitch,
            tiles: Vec::new(),
        }
    }

    /// Fills a tile, with `low` black and `high` white. Values that are NaN stay blank.
    pub fn set(
        &mut self,
        (row, column): (usize, usize),
        image: ArrayView2<f64>,
        (low, high): (f64, f64),
    ) {
        let (height, width) = (image.nrows() * self.zoom, image.ncols() * self.zoom);
        self.tiles.push([row * self.pitch.0, column * self.pitch.1, height, width]);
        let mut tile = self.levels.slice_mut(s![row * self.pitch.0.., column * self.pitch.1..]);
        for ((y, x), value) in image.indexed_iter().filter(|(_, value)| !value.is_nan()) {
            let level = Ramp::level(if high > low { (value - low) / (high - low) } else { 0.5 });
            for (down, across) in
                (0..self.zoom).flat_map(|down| (0..self.zoom).map(move |it| (down, it)))
            {
                tile[(y * self.zoom + down, x * self.zoom + across)] = level;
            }
        }
    }

    /// The drawn size of a pixel of its image. A large mosaic keeps all its pixels, and is shrunk.
    fn scale(&self) -> f64 {
        (1.25 * EXTENT as f64 / self.levels.nrows().max(self.levels.ncols()) as f64).min(1.0)
    }

    /// Its drawn width and height.
    pub fn size(&self) -> Point {
        (self.levels.ncols() as f64 * self.scale(), self.levels.nrows() as f64 * self.scale())
    }

    /// The drawn distance from one tile to the next, across and down.
    pub fn step(&self) -> Point {
        (self.pitch.1 as f64 * self.scale(), self.pitch.0 as f64 * self.scale())
    }

    /// The drawn size of a pixel of a tile.
    pub fn pixel(&self) -> f64 {
        self.zoom as f64 * self.scale()
    }

    pub fn draw(&self, svg: &mut Svg, corner: Point) {
        svg.image(corner, self.size(), self.levels.view(), GREYS, "");
        // Without an outline, a white pixel would run into the space between tiles.
        let outline = |tile: &[usize; 4]| {
            let [top, left, height, width] = tile.map(|length| length as f64 * self.scale());
            let (x, y) = (corner.0 + left, corner.1 + top);
            format!("M{x:.1} {y:.1}h{width:.1}v{height:.1}h-{width:.1}z")
        };
        if self.zoom > 2 {
            let path: String = self.tiles.iter().map(outline).collect();
            svg.add(format_args!(
                r##"<path d="{path}" fill="none" stroke="#616e7c" stroke-width="0.6"/>"##
            ));
        }
    }
}
