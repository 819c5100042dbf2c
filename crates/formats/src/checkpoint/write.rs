//! Saving a checkpoint.

use std::{
    io::{self, Write},
    path::Path,
};

use flate2::CrcWriter;
use indexmap::IndexMap;
use isocortex_core::{
    Model, Network,
    actor::Owner,
    learned::{Record, Weighted},
    network::Sheet,
};

use super::header::{
    CHECKSUMS, FORMAT, Header, MAX_HEADER_BYTES, Metadata, Tensor, VERSION, ends_name, tensor_name,
};
use crate::{Error, Result, files::write_atomically, to_ron};

/// The numbers that are turned into bytes at a time.
const CHUNK: usize = 1 << 12;

/// One named array of an area, over all its owners.
struct Array<'a> {
    area: &'a Sheet,
    name: String,
    shared: bool,
    /// The shape that every owner's has, if they agree.
    shape: Option<Vec<usize>>,
    /// How many numbers the owners so far have, after each.
    ends: Vec<u64>,
}

/// Writes `model` with the `weights` of its `network`. After any failure, what was at `path` is
/// still there.
pub fn save(
    path: &Path,
    model: &Model,
    record: &Record,
    network: &Network,
    weights: &mut dyn Weighted,
) -> Result {
    let refuse = |cause: String| Error::new(cause).in_file(path.display());
    let arrays = survey(network, weights).map_err(refuse)?;
    let header = header(model, record, &arrays);
    if header.len() as u64 > MAX_HEADER_BYTES {
        return Err(refuse(format!(
            "the model's text is over the limit of {MAX_HEADER_BYTES} bytes"
        )));
    }
    write_atomically(path, |file| {
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        let mut checksums = Vec::new();
        let mut part = |write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>| {
            let mut file = CrcWriter::new(&mut *file);
            write(&mut file).map(|()| checksums.extend(file.crc().sum().to_le_bytes()))
        };
        part(&mut |file| file.write_all(&header))?;
        for array in arrays.values() {
            part(&mut |file| array.write(weights, file))?;
            if array.shape.is_none() {
                part(&mut |file| {
                    array.ends.iter().try_for_each(|end| file.write_all(&end.to_le_bytes()))
                })?;
            }
        }
        file.write_all(&checksums)
    })
}

/// The arrays of all areas, by the names of their tensors.
fn survey<'a>(
    network: &'a Network,
    weights: &mut dyn Weighted,
) -> Result<IndexMap<String, Array<'a>>, String> {
    let (mut arrays, mut fault) = (IndexMap::new(), None);
    for area in network.areas() {
        for owner in area.owners() {
            let index = if let Owner::Column(index) = owner { index } else { 0 };
            weights.visit(area, owner, 0, &mut |name, values| {
                let array = arrays.entry(tensor_name(area, owner, name)).or_insert_with(|| Array {
                    area,
                    name: name.to_owned(),
                    shared: owner == Owner::Shared,
                    shape: Some(values.shape().to_vec()),
                    ends: Vec::new(),
                });
                if array.ends.len() > index {
                    fault = Some(format!("`{}` has two arrays called `{name}`", area.name));
                } else if values.fold(false, |nan, value| nan | value.is_nan()) {
                    fault =
                        Some(format!("the weights `{name}` of `{}` have become NaN", area.name));
                }
                array.skip_to(index);
                array.shape.take_if(|shape| shape != values.shape());
                array.ends.push(array.len() + values.len() as u64);
            });
        }
    }
    arrays
        .values_mut()
        .filter(|array| !array.shared)
        .for_each(|array| array.skip_to(array.area.count()));
    fault.map_or(Ok(arrays), Err)
}

fn header(model: &Model, record: &Record, arrays: &IndexMap<String, Array>) -> Vec<u8> {
    let (mut tensors, mut end) = (IndexMap::new(), 0);
    let mut add = |name: String, dtype: &str, width: u64, shape: Vec<usize>| {
        let start = end;
        end += width * shape.iter().product::<usize>() as u64;
        tensors.insert(name, Tensor { dtype: dtype.to_owned(), shape, data_offsets: (start, end) });
    };
    for (name, array) in arrays {
        let columns = array.ends.len();
        match array.shape.clone() {
            Some(shape) if array.shared => add(name.clone(), "F64", 8, shape),
            Some(shape) => add(name.clone(), "F64", 8, [vec![columns], shape].concat()),
            None => {
                add(name.clone(), "F64", 8, vec![array.len() as usize]);
                add(ends_name(name), "U64", 8, vec![columns]);
            }
        }
    }
    let ragged = arrays.values().filter(|array| array.shape.is_none()).count();
    add(CHECKSUMS.to_owned(), "U32", 4, vec![1 + arrays.len() + ragged]);
    let metadata = Metadata {
        format: FORMAT.to_owned(),
        version: VERSION.to_string(),
        model: to_ron(model),
        training: serde_json::to_string(record).expect("a record is JSON"),
    };
    let mut bytes = serde_json::to_vec(&Header { metadata, tensors }).expect("a header is JSON");
    // So that the tensors are aligned for those who map the file.
    bytes.resize(bytes.len().next_multiple_of(8), b' ');
    bytes
}

impl Array<'_> {
    fn len(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Notes that the columns before `index` which have not shown this array lack it.
    fn skip_to(&mut self, index: usize) {
        if self.ends.len() < index {
            self.ends.resize(index, self.len());
            self.shape = None;
        }
    }

    fn write(&self, weights: &mut dyn Weighted, file: &mut dyn Write) -> io::Result<()> {
        let (mut written, mut bytes) = (Ok(()), Vec::with_capacity(CHUNK));
        for owner in self.area.owners().filter(|&owner| self.shared == (owner == Owner::Shared)) {
            weights.visit(self.area, owner, 0, &mut |name, values| {
                if name != self.name {
                    return;
                }
                values.iter().for_each(|value| {
                    bytes.push(value.to_le_bytes());
                    if bytes.len() == CHUNK {
                        if written.is_ok() {
                            written = file.write_all(bytes.as_flattened());
                        }
                        bytes.clear();
                    }
                });
            });
        }
        written.and_then(|()| file.write_all(bytes.as_flattened()))
    }
}
