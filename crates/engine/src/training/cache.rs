//! The messages that frozen areas send for each sample, without their zeros and without loss.

use std::iter::zip;

use crate::{Simulation, simulation::Places};

/// Entries by sample. Once the budget is spent, further samples are settled afresh each time.
#[derive(Default)]
pub struct Cache {
    entries: Vec<Option<Entry>>,
    /// The bytes that are still free.
    room: usize,
    marks: Vec<u64>,
    values: Vec<f64>,
}

struct Entry {
    /// A bit for each number that is not zero. Each place starts a new word.
    marks: Box<[u64]>,
    values: Values,
}

enum Values {
    /// Used when it loses nothing, as for kinds that compute in single precision.
    Single(Box<[f32]>),
    Double(Box<[f64]>),
}

impl Cache {
    pub fn new(samples: usize, budget: usize) -> Self {
        let Some(room) = budget.checked_sub(samples * size_of::<Entry>()) else {
            return Cache::default();
        };
        Cache { entries: (0..samples).map(|_| None).collect(), room, ..Cache::default() }
    }

    pub fn contains(&self, sample: usize) -> bool {
        matches!(self.entries.get(sample), Some(Some(_)))
    }

    /// Keeps the present messages at `places`, if there is room.
    pub fn store(&mut self, sample: usize, simulation: &mut Simulation, places: &Places) {
        if self.room == 0 || self.contains(sample) {
            return;
        }
        let Cache { marks, values, .. } = self;
        marks.clear();
        values.clear();
        simulation.messages_at(places, |messages| {
            for chunk in messages.chunks(64) {
                let mark = |word, (bit, value): (usize, &f64)| {
                    word | u64::from(value.to_bits() != 0) << bit
                };
                let word = chunk.iter().enumerate().fold(0, mark);
                marks.push(word);
                values.extend(bits(word).map(|bit| chunk[bit]));
            }
        });
        let single =
            values.iter().fold(true, |all, &value| all & (f64::from(value as f32) == value));
        // An allocator keeps about 16 bytes beside each of the two arrays.
        let bytes = 32 + 8 * marks.len() + values.len() * if single { 4 } else { 8 };
        self.room = self.room.saturating_sub(bytes);
        if self.room > 0 {
            let values = match single {
                true => Values::Single(values.iter().map(|&value| value as f32).collect()),
                false => Values::Double(values[..].into()),
            };
            self.entries[sample] = Some(Entry { marks: marks[..].into(), values });
        }
    }

    /// Puts a sample's messages back at `places`, if they are here.
    pub fn restore(&self, sample: usize, simulation: &mut Simulation, places: &Places) {
        let Some(Some(Entry { marks, values })) = self.entries.get(sample) else { return };
        match values {
            Values::Single(values) => scatter(marks, values, simulation, places),
            Values::Double(values) => scatter(marks, values, simulation, places),
        }
    }
}

/// The positions of the ones in `word`, rising.
#[inline(always)]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    (0..word.count_ones()).map(move |_| {
        let bit = word.trailing_zeros() as usize;
        word &= word - 1;
        bit
    })
}

fn scatter<T: Copy + Into<f64>>(
    marks: &[u64],
    mut values: &[T],
    simulation: &mut Simulation,
    places: &Places,
) {
    let mut marks = marks.iter();
    simulation.messages_at(places, |messages| {
        isocortex_kernels::vectorized!(_simd => {
            messages.fill(0.0);
            for (chunk, &word) in zip(messages.chunks_mut(64), &mut marks) {
                let own;
                (own, values) = values.split_at(word.count_ones() as usize);
                zip(bits(word), own).for_each(|(bit, &value)| chunk[bit] = value.into());
            }
        });
    });
}
