//! The data of `examples/data`, built in so that an installed program has it too.

use std::io::read_to_string;

use flate2::read::GzDecoder;

use super::{Part, images, raw::Raw, table};
use crate::{Result, files::Source};

macro_rules! shipped {
    ($($path:expr),*) => {
        include_bytes!(concat!("../../../../examples/data/", $($path),*)) as &[u8]
    };
}

macro_rules! photos {
    ($($name:literal),*) => { [$(($name, shipped!("photos/", $name, ".png"))),*] };
}

static PHOTOS: [(&str, &[u8]); 8] =
    photos!("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel", "rocket");

/// Every fifth digit is a test sample.
pub fn digits(part: Part) -> Result<Raw> {
    let text =
        read_to_string(GzDecoder::new(shipped!("digits.csv.gz"))).expect("the file is whole");
    table::read(&Source::new("digits", text), &Default::default(), 1, |row| {
        (row % 5 == 4) == (part == Part::Test)
    })
}

pub fn photos(wanted: &[String]) -> Result<Raw> {
    let photos = images::select(PHOTOS.to_vec(), wanted, |(name, _)| name.to_string());
    let photos = photos.map_err(|error| error.in_file("photos"))?;
    images::decode_all(
        photos.into_iter().map(|(name, bytes)| Ok((format!("photos/{name}"), bytes))),
    )
}
