//! Images within a drawing.

use base64::prelude::{BASE64_STANDARD, Engine};
use ndarray::{Array2, ArrayView2};

use super::{
    colour::{Colour, Ramp},
    svg::{Point, Svg},
};

/// The level that shows the background.
pub const BLANK: u8 = Ramp::TOP + 1;

impl Svg {
    /// Draws an image whose pixels are levels of `ramp`, or [`BLANK`]. `attributes` is more markup
    /// for its element.
    pub fn image(
        &mut self,
        (x, y): Point,
        (width, height): Point,
        levels: ArrayView2<u8>,
        ramp: Ramp,
        attributes: &str,
    ) {
        // Some programs blur an image that they enlarge, so it is stored at about its drawn size.
        let zoom = (width / levels.ncols() as f64).min(height / levels.nrows() as f64);
        let zoom = zoom.round().max(1.0) as usize;
        let shape = (levels.nrows() * zoom, levels.ncols() * zoom);
        let pixels = Array2::from_shape_fn(shape, |(y, x)| levels[(y / zoom, x / zoom)]);
        let data = BASE64_STANDARD.encode(png(&pixels, ramp).expect("the image is not empty"));
        self.add(format_args!(
            r#"<image x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" preserveAspectRatio="none"{}{attributes} xlink:href="data:image/png;base64,{data}"/>"#,
            // When an image is shrunk, dropping pixels would make false patterns.
            if width < levels.ncols() as f64 { "" } else { r#" image-rendering="optimizeSpeed""# }
        ));
    }
}

fn png(pixels: &Array2<u8>, ramp: Ramp) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, pixels.ncols() as u32, pixels.nrows() as u32);
    let palette = ramp.levels().chain([super::colour::WHITE]).flat_map(Colour::channels);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.collect::<Vec<_>>());
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_slice().expect("a new array is contiguous"))?;
    writer.finish()?;
    Ok(file)
}
