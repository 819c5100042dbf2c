//! PNG and JPEG files, each one sample.

use std::{
    io::Cursor,
    path::{Path, PathBuf},
};

use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult};
use isocortex_core::{ModelError, samples::Shape};

use super::{
    fault,
    labels::Labels,
    raw::{Places, Raw},
    source::entries,
    store::Store,
};
use crate::{
    Error, Result,
    files::{self, read_bytes},
};

/// The most bytes of one image file.
const MAX_FILE_BYTES: u64 = 512 << 20;

pub fn is_image(path: &Path) -> bool {
    matches!(&*files::extension(path), "png" | "jpg" | "jpeg")
}

/// One image, or those in a folder. An image in a folder within it has that folder's name as its
/// label. If any are `wanted`, only those.
pub fn read(path: &Path, wanted: &[String]) -> Result<Raw> {
    let mut found: Vec<(PathBuf, String)> = Vec::new();
    for entry in if path.is_dir() { entries(path)? } else { vec![path.to_owned()] } {
        if entry.is_dir() {
            let label = entry.file_name().unwrap_or_default().to_string_lossy();
            found.extend(entries(&entry)?.into_iter().map(|file| (file, label.to_string())));
        } else {
            found.push((entry, String::new()));
        }
    }
    found.retain(|(file, _)| is_image(file));
    if found.is_empty() {
        return Err(fault(path.display(), "the folder holds no samples").help(
            "it needs PNG or JPEG files, or files named like `train-images` and `train-labels`",
        ));
    }
    let stem = |file: &Path| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let found =
        select(found, wanted, |(file, _)| stem(file)).map_err(|e| e.in_file(path.display()))?;
    let mut raw = decode_all(
        found
            .iter()
            .map(|(file, _)| Ok((file.display().to_string(), read_bytes(file, MAX_FILE_BYTES)?))),
    )?;
    let texts: Vec<_> = found.into_iter().map(|(_, label)| label).collect();
    let number = |text: &String| match text.is_empty() {
        true => Some(f64::NAN),
        false => text.parse::<u32>().ok().map(f64::from),
    };
    if texts.iter().any(|text| !text.is_empty()) {
        raw.labels = match texts.iter().map(number).collect::<Option<Vec<_>>>() {
            Some(numbers) => numbers.into(),
            None => Labels { numbers: vec![f64::NAN; texts.len()], words: [(0, texts)].into() },
        };
    }
    Ok(raw)
}

/// The `wanted` images, or all if none are.
pub fn select<T>(
    mut all: Vec<T>,
    wanted: &[String],
    name: impl Fn(&T) -> String,
) -> Result<Vec<T>> {
    let names: Vec<_> = all.iter().map(&name).collect();
    if let Some(missing) = wanted.iter().find(|wanted| !names.contains(wanted)) {
        return Err(ModelError::unknown("image", missing, names.iter().map(String::as_str)).into());
    }
    all.retain(|image| wanted.is_empty() || wanted.contains(&name(image)));
    Ok(all)
}

/// Images from the name and the bytes of each.
pub fn decode_all<B: AsRef<[u8]>>(files: impl Iterator<Item = Result<(String, B)>>) -> Result<Raw> {
    let (mut store, mut names) = (Store::default(), Vec::new());
    for file in files {
        let (name, bytes) = file?;
        let unreadable = |error| Error::new(format_args!("cannot read the image: {error}"));
        let pushed = decode(bytes.as_ref())
            .map_err(unreadable)
            .and_then(|(pixels, shape)| store.push(&pixels, shape));
        pushed.map_err(|error| error.in_file(&name))?;
        names.push(name);
    }
    Ok(Raw { store, labels: Labels::default(), places: Places::Files(names), headings: Vec::new() })
}

/// The pixels, upright, from 0 to 255 and without transparency.
fn decode(bytes: &[u8]) -> ImageResult<(Vec<f64>, Shape)> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    let (rows, columns) = (image.height() as usize, image.width() as usize);
    let (pixels, channels) = match image.color().has_color() {
        true => (image.into_rgb16().into_raw(), 3),
        false => (image.into_luma16().into_raw(), 1),
    };
    let pixels = pixels.into_iter().map(|pixel| f64::from(pixel) / 257.0).collect();
    Ok((pixels, Shape { rows, columns, channels }))
}
