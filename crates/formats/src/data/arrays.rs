//! IDX and NPY: a header, and then the numbers of one array.

use std::path::Path;

use ndarray::{ArrayD, ShapeBuilder};
use ndarray_npy::npy::header::Header;

use super::{
    MAX_DATA_BYTES, fault,
    labels::Labels,
    raw::{Places, Raw, collect, sample_shape},
    store::Store,
};
use crate::{Error, Result, files::read_bytes};

/// The samples in one file, and their labels in another.
pub fn read(samples: &Path, labels: Option<&Path>) -> Result<Raw> {
    let name = |path: &Path| path.display().to_string();
    let places = Places::Arrays { samples: name(samples), labels: name(labels.unwrap_or(samples)) };
    let mut array = Array::read(samples)?;
    let shape = sample_shape(&array.axes).map_err(|error| error.in_file(samples.display()))?;
    let store = match (array.number, array.fortran) {
        (Number { kind: b'u', width: 1, .. }, false) => {
            array.bytes.drain(..array.start);
            Store::of_bytes(array.bytes, shape)
        }
        _ => collect(array.values(), shape, &places)?,
    };
    let mut raw = Raw { store, labels: Labels::default(), places, headings: Vec::new() };
    if let Some(labels) = labels.map(Array::read).transpose()? {
        raw.label(&labels.axes, labels.values().collect(), |label| !label.is_finite())?;
    }
    Ok(raw)
}

struct Array {
    bytes: Vec<u8>,
    /// Where the numbers start.
    start: usize,
    axes: Vec<usize>,
    number: Number,
    /// Whether the first axis varies fastest.
    fortran: bool,
}

/// A type of number, as NumPy spells it.
#[derive(Clone, Copy)]
struct Number {
    kind: u8,
    width: usize,
    big_endian: bool,
}

impl Array {
    fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MAX_DATA_BYTES)?;
        let array = match bytes[..] {
            [] => Err(Error::new("the file is empty")),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Array::npy(bytes),
            [0, 0, code @ (8 | 9 | 11..=14), axes @ 1..=255, ..] => {
                Array::idx(bytes, code, axes.into())
            }
            _ => Err(Error::new("this is neither an IDX nor an NPY file")
                .help("data is IDX, NPY, a file whose name ends in `.csv`, or a folder of images")),
        };
        let array = array.map_err(|error| error.in_file(path.display()))?;
        let (rows, rest) = array.axes.split_first().unwrap_or((&1, &[]));
        let row = rest.iter().fold(array.number.width, |bytes, &axis| bytes.saturating_mul(axis));
        let (found, needed) = (array.bytes.len() - array.start, row.saturating_mul(*rows));
        if found < needed {
            let place = format!("{}, row {} (from 0)", path.display(), found / row);
            return Err(fault(
                place,
                format_args!("the file is cut short: it should have {rows} rows"),
            ));
        }
        if found > needed {
            let cause =
                format!("{} bytes follow the {rows} rows that the header gives", found - needed);
            return Err(fault(path.display(), cause));
        }
        Ok(array)
    }

    fn idx(bytes: Vec<u8>, code: u8, axes: usize) -> Result<Self> {
        let start = 4 + 4 * axes;
        let sizes =
            bytes.get(4..start).ok_or_else(|| Error::new("the file is cut short in its header"))?;
        let axes =
            sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
        let (kind, width) = match code {
            8 => (b'u', 1),
            9 => (b'i', 1),
            11 => (b'i', 2),
            12 => (b'i', 4),
            13 => (b'f', 4),
            _ => (b'f', 8),
        };
        Ok(Array {
            bytes,
            start,
            axes,
            number: Number { kind, width, big_endian: true },
            fortran: false,
        })
    }

    fn npy(bytes: Vec<u8>) -> Result<Self> {
        // The header's parser recurses into brackets, of which a plain array has two.
        let text = bytes.iter().skip(10).take_while(|&&byte| byte != b'\n');
        let plain = text.filter(|byte| b"([{".contains(byte)).count() <= 2;
        let other =
            || Error::new("the array holds no plain numbers").help("save it as integers or floats");
        let mut rest = &bytes[..];
        let header = plain.then(|| Header::from_reader(&mut rest)).ok_or_else(other)?;
        let header = header.map_err(|_| Error::new("the NPY header is damaged or cut short"))?;
        let (order, kind, width) = match header.type_descriptor.as_string().map(String::as_bytes) {
            Some(&[order, b'b', b'1']) => (order, b'u', 1),
            Some(&[order, kind @ (b'u' | b'i'), width @ (b'1' | b'2' | b'4' | b'8')])
            | Some(&[order, kind @ b'f', width @ (b'4' | b'8')]) => (order, kind, width - b'0'),
            _ => return Err(other()),
        };
        let number = Number { kind, width: width.into(), big_endian: order == b'>' };
        let (start, fortran) = (bytes.len() - rest.len(), header.layout.is_fortran());
        Ok(Array { bytes, start, axes: header.shape, number, fortran })
    }

    /// The numbers, with the last axis varying fastest.
    fn values(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        let stored = self.bytes[self.start..].chunks_exact(self.number.width);
        let values = stored.map(|bytes| self.number.decode(bytes));
        if !self.fortran || self.axes.contains(&0) {
            return Box::new(values);
        }
        let array = ArrayD::from_shape_vec(ndarray::IxDyn(&self.axes).f(), values.collect());
        Box::new(array.expect("the length was checked").into_iter())
    }
}

impl Number {
    #[inline]
    fn decode(self, bytes: &[u8]) -> f64 {
        let add = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits =
            if self.big_endian { bytes.iter().fold(0, add) } else { bytes.iter().rfold(0, add) };
        let unused = 64 - 8 * self.width;
        match (self.kind, self.width) {
            (b'f', 4) => f32::from_bits(bits as u32).into(),
            (b'f', _) => f64::from_bits(bits),
            (b'i', _) => ((bits << unused).cast_signed() >> unused) as f64,
            _ => bits as f64,
        }
    }
}
