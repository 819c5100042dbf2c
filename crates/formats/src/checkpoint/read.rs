//! Opening a checkpoint, and giving a simulation its weights.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
    sync::Arc,
};

use flate2::{Crc, CrcReader};
use indexmap::IndexMap;
use isocortex_core::{
    Model, ModelError, Network,
    actor::Owner,
    learned::{Learned, Record, WeightStore, Weighted},
};
use ndarray::ArrayViewMutD;
use parking_lot::Mutex;
use serde::Deserialize;

use super::header::{
    CHECKSUMS, FORMAT, Header, MAX_HEADER_BYTES, Metadata, Tensor, VERSION, area_prefix, ends_name,
    tensor_name,
};
use crate::{Error, Format, ModelFile, Result, files::Source};

/// A checkpoint whose checksums hold. It keeps its file open, so a later save does not change it.
#[derive(Debug)]
pub struct Checkpoint {
    file: Mutex<File>,
    /// Where the header ends.
    start: u64,
    tensors: IndexMap<String, Tensor>,
    model: ModelFile,
    record: Record,
}

/// Why a file is not taken.
enum Refusal {
    Foreign,
    Newer(String),
    Damaged(String),
    Unreadable(io::Error),
    Model(Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Refusal::Unreadable(error)
    }
}

fn require(holds: bool, cause: impl Into<String>) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Damaged(cause.into())) }
}

impl Checkpoint {
    /// Opens a checkpoint and checks all of it.
    pub fn open(path: &Path) -> Result<Self> {
        Self::check(path).map_err(|refusal| match refusal {
            Refusal::Foreign => Error::new("this is not an Isocortex checkpoint")
                .help("`isocortex train` writes them"),
            Refusal::Newer(version) => Error::new(format_args!(
                "the checkpoint has format version {version}, which is newer than this program's {VERSION}"
            ))
            .help("upgrade Isocortex"),
            Refusal::Damaged(cause) => Error::new(format_args!("the checkpoint is damaged: {cause}")),
            Refusal::Unreadable(error) => Error::io("read", path, &error),
Refusal::Model(error) => error.help("the checkpoint may come from a newer Isocortex"),
        }.in_file(path.display()))
    }

    /// Its model, whose simulations start from its weights.
    pub fn into_model_file(self) -> ModelFile {
        let mut file = self.model.clone();
        file.model.learned = Some(Learned(Arc::new(self)));
        file
    }

    fn check(path: &Path) -> Result<Self, Refusal> {
        let mut file = File::open(path)?;
        let (size, mut prefix) = (file.metadata()?.len(), [0; 9]);
        require(size >= 9, "it is empty or cut short")?;
        file.read_exact(&mut prefix)?;
        let [length @ .., brace] = prefix;
        let length = u64::from_le_bytes(length);
        if brace != b'{' || length > MAX_HEADER_BYTES {
            return Err(Refusal::Foreign);
        }
        require(8 + length <= size, "it is cut short in its header")?;
        let mut text = vec![0; length as usize];
        read_at(&mut file, 8, &mut text)?;

        let Header { metadata, tensors } = parse_header(&text)?;
        let (start, mut end) = (8 + length, 0);
        for (name, Tensor { dtype, shape, data_offsets: (from, to) }) in &tensors {
            let width = if dtype == "U32" { 4u64 } else { 8 };
            let bytes = shape.iter().try_fold(width, |bytes, &axis| bytes.checked_mul(axis as u64));
            let fits = *from == end && bytes.is_some() && to.checked_sub(end) == bytes;
            require(fits, format!("the header misplaces `{name}`"))?;
            end = *to;
        }
        let found = size - start;
        require(end <= found, format!("it is cut short by {} bytes", end.saturating_sub(found)))?;
        require(end == found, "there are bytes after its last tensor")?;
        let listed = |(name, last): (&String, &Tensor)| {
            name == CHECKSUMS && last.dtype == "U32" && last.shape == [tensors.len()]
        };
        require(tensors.last().is_some_and(listed), "it has no checksums")?;

        let mut checksums = vec![[0; 4]; tensors.len()];
        read_at(&mut file, size - 4 * tensors.len() as u64, checksums.as_flattened_mut())?;
        let mut header_sum = Crc::new();
        header_sum.update(&text);
        require(header_sum.sum().to_le_bytes() == checksums[0], "its header fails its checksum")?;
        file.seek(SeekFrom::Start(start))?;
        let mut body = BufReader::with_capacity(1 << 16, &file);
        for ((name, tensor), checksum) in tensors.iter().zip(&checksums[1..]) {
            let (from, to) = tensor.data_offsets;
            let mut bytes = CrcReader::new(body.by_ref().take(to - from));
            io::copy(&mut bytes, &mut io::sink())?;
            let whole = bytes.crc().sum().to_le_bytes() == *checksum;
            require(whole, format!("`{name}` fails its checksum"))?;
        }
        let record = serde_json::from_str(&metadata.training);
        let record =
            record.map_err(|_| Refusal::Damaged("its record of training is unreadable".into()))?;
        let source = Source::new(path.display().to_string(), metadata.model);
        let model = ModelFile::parse(source, Format::Ron).map_err(Refusal::Model)?;
        Ok(Checkpoint { file: Mutex::new(file), start, tensors, model, record })
    }

    /// Fills `array` from an owner's part of the tensor `name`, if the shapes agree.
    fn fill(
        &self,
        name: &str,
        owner: Owner,
        count: usize,
        mut array: ArrayViewMutD<f64>,
    ) -> io::Result<bool> {
        let Some(Tensor { shape, data_offsets, .. }) = self.tensors.get(name) else {
            return Ok(false);
        };
        let (file, length) = (&mut *self.file.lock(), array.len() as u64);
        let first = match (owner, self.tensors.get(&ends_name(name))) {
            (Owner::Shared, _) if shape == array.shape() => 0,
            (Owner::Column(index), None)
                if shape.split_first() == Some((&count, array.shape())) =>
            {
                index as u64 * length
            }
            (Owner::Column(index), Some(ends)) if ends.shape == [count] => {
                // The end of the column before, unless this is the first, and its own.
                let (mut pair, before) = ([[0; 8]; 2], index.saturating_sub(1));
                let at = self.start + ends.data_offsets.0 + 8 * before as u64;
                read_at(file, at, pair[1 - (index - before)..].as_flattened_mut())?;
                match pair.map(u64::from_le_bytes) {
                    [first, end]
                        if end.checked_sub(first) == Some(length)
                            && *shape >= vec![end as usize] =>
                    {
                        first
                    }
                    _ => return Ok(false),
                }
            }
            _ => return Ok(false),
        };
        file.seek(SeekFrom::Start(self.start + data_offsets.0 + 8 * first))?;
        let (mut values, mut bytes) =
            (array.iter_mut(), vec![[0; 8]; (length as usize).min(1 << 12)]);
        while values.len() > 0 {
            bytes.truncate(values.len());
            file.read_exact(bytes.as_flattened_mut())?;
            bytes
                .iter()
                .zip(&mut values)
                .for_each(|(bytes, value)| *value = f64::from_le_bytes(*bytes));
        }
        Ok(true)
    }
}

/// The version is looked at first, since a newer header may differ in anything else.
fn parse_header(text: &[u8]) -> Result<Header, Refusal> {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(rename = "__metadata__", default)]
        metadata: Metadata,
    }
    let unreadable = |error| Refusal::Damaged(format!("its header is unreadable ({error})"));
    let Metadata { format, version, .. } =
        serde_json::from_slice::<Outline>(text).map_err(unreadable)?.metadata;
    match version.parse::<u64>() {
        _ if format != FORMAT => Err(Refusal::Foreign),
        Ok(number) if number > VERSION.into() => Err(Refusal::Newer(version)),
        _ => serde_json::from_slice(text).map_err(unreadable),
    }
}

fn read_at(file: &mut File, at: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(at))?;
    file.read_exact(bytes)
}

impl WeightStore for Checkpoint {
    fn restore(&self, network: &Network, target: &mut dyn Weighted) -> Result<(), ModelError> {
        let misfit = |cause: String| {
            ModelError::new(format!("the model no longer fits the checkpoint: {cause}"))
                .help("a change to a trained model must leave its weights their shapes")
        };
        let (mut used, mut fault) = (HashSet::new(), None);
        // The areas that other ranks hold some of: how their tensors start, and whether any is here.
        let mut divided = Vec::new();
        for area in network.areas() {
            let (mut holds_all, mut holds_any) = (true, false);
            for owner in area.owners() {
                let mut fill = |name: &str, array: ArrayViewMutD<f64>| {
                    let tensor = tensor_name(area, owner, name);
                    match self.fill(&tensor, owner, area.count(), array) {
                        Ok(true) => _ = used.insert(tensor),
                        Ok(false) => {
                            fault = Some(misfit(format!("`{}` has other `{name}`", area.name)))
                        }
                        Err(error) => {
                            fault =
                                Some(ModelError::new(format!("cannot read the weights: {error}")))
                        }
                    }
                };
                let copies = (0..).take_while(|&copy| target.visit(area, owner, copy, &mut fill));
                let held = copies.count() > 0;
                (holds_all, holds_any) = (holds_all && held, holds_any || held);
                fault.take().map_or(Ok(()), Err)?;
            }
            divided.extend((!holds_all).then(|| (area_prefix(area), holds_any)));
        }
        let may_be_elsewhere = |name: &str| {
            let is_ragged = self.tensors.contains_key(&ends_name(name));
            divided.iter().any(|(prefix, any)| name.starts_with(prefix) && (is_ragged || !any))
        };
        let unused = self.tensors.iter().find(|(name, tensor)| {
            tensor.dtype == "F64" && !used.contains(*name) && !may_be_elsewhere(name)
        });
        match unused {
            Some((name, _)) => Err(misfit(format!("it has no place for `{name}`"))),
            None => Ok(()),
        }
    }

    fn model(&self) -> &Model {
        &self.model.model
    }

    fn record(&self) -> &Record {
        &self.record
    }

    fn stored(&self) -> Result<Option<Vec<u8>>, ModelError> {
        let (file, mut bytes) = (&mut *self.file.lock(), Vec::new());
        let read = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
        read.map_err(|error| ModelError::new(format!("cannot read the weights: {error}")))?;
        Ok(Some(bytes))
    }
}
