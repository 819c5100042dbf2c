//! The numbers of many samples, as bytes for as long as they all are bytes.

use std::iter::zip;

use isocortex_core::samples::Shape;
use isocortex_kernels::{memory, vectorized};

use super::MAX_DATA_BYTES;
use crate::{Error, Result};

#[derive(Default)]
pub struct Store {
    values: Values,
    count: usize,
    /// For each run of samples with one shape: its first sample, its first number, and the shape.
    runs: Vec<(usize, usize, Shape)>,
}

enum Values {
    Bytes(Vec<u8>),
    Reals(Vec<f64>),
}

impl Default for Values {
    fn default() -> Self {
        Values::Bytes(Vec::new())
    }
}

impl Store {
    /// Samples of one shape, end to end.
    pub fn of_bytes(bytes: Vec<u8>, shape: Shape) -> Self {
        let count = bytes.len() / shape.count();
        Store { values: Values::Bytes(bytes), count, runs: vec![(0, 0, shape)] }
    }

    pub fn push(&mut self, sample: &[f64], shape: Shape) -> Result {
        let is_byte = |value: f64| f64::from(value as u8).to_bits() == value.to_bits();
        let (start, narrow) = match &self.values {
            Values::Bytes(bytes) => (bytes.len(), sample.iter().all(|&value| is_byte(value))),
            Values::Reals(reals) => (reals.len(), false),
        };
        if (start + sample.len()) as u64 * if narrow { 1 } else { 8 } > MAX_DATA_BYTES {
            let limit = MAX_DATA_BYTES >> 30;
            return Err(Error::new(format_args!(
                "the samples take more than the limit of {limit} GiB"
            )));
        }
        match &mut self.values {
            Values::Bytes(bytes) if narrow => bytes.extend(sample.iter().map(|&value| value as u8)),
            Values::Bytes(bytes) => {
                let wide = bytes.iter().map(|&byte| f64::from(byte));
                self.values = Values::Reals(wide.chain(sample.iter().copied()).collect());
            }
            Values::Reals(reals) => reals.extend_from_slice(sample),
        }
        if self.runs.last().is_none_or(|&(.., last)| last != shape) {
            self.runs.push((self.count, start, shape));
        }
        self.count += 1;
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each shape, to be changed into another of as many numbers, and the first sample that has it.
    pub fn shapes_mut(&mut self) -> impl Iterator<Item = (usize, &mut Shape)> {
        self.runs.iter_mut().map(|(first, _, shape)| (*first, shape))
    }

    /// Where a sample's numbers start, and its shape.
    #[inline]
    pub fn find(&self, index: usize) -> (usize, Shape) {
        let (first, start, shape) = self.runs[self.runs.partition_point(|run| run.0 <= index) - 1];
        (start + (index - first) * shape.count(), shape)
    }

    /// Starts to fetch a sample, or as much of it as gets the processor going.
    #[inline]
    pub fn expect(&self, index: usize) {
        const BYTES: usize = 1 << 11;
        let (start, shape) = self.find(index);
        match &self.values {
            Values::Bytes(bytes) => {
                memory::prefetch_all(&bytes[start..][..shape.count().min(BYTES)])
            }
            Values::Reals(reals) => {
                memory::prefetch_all(&reals[start..][..shape.count().min(BYTES / 8)])
            }
        }
    }

    /// Fills `into` with the numbers from `start` on.
    #[inline]
    pub fn copy(&self, start: usize, into: &mut [f64]) {
        match &self.values {
            Values::Bytes(bytes) => vectorized!(_simd => {
                zip(into, &bytes[start..]).for_each(|(value, &byte)| *value = byte.into());
            }),
            Values::Reals(reals) => into.copy_from_slice(&reals[start..][..into.len()]),
        }
    }

    pub fn add_to(&self, checksum: &mut flate2::Crc) {
        match &self.values {
            Values::Bytes(bytes) => checksum.update(bytes),
            Values::Reals(reals) => add_reals(reals, checksum),
        }
    }
}

pub fn add_reals(reals: &[f64], checksum: &mut flate2::Crc) {
    for chunk in reals.chunks(1 << 12) {
        let bytes: Vec<_> = chunk.iter().map(|value| value.to_le_bytes()).collect();
        checksum.update(bytes.as_flattened());
    }
}
