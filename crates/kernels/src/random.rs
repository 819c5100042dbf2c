//! Random numbers as pure functions of what they are for.
//!
//! A draw depends on its [`Key`] alone, never on how many draws came before or on which thread
//! asks. So adding an area reseeds nothing else, and any sharding gives the same bits.

use std::convert::Infallible;

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// The output function of SplitMix64.
#[inline]
fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// A hash of a seed and a path of purposes, names and counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(u64);

impl Key {
    /// The root of every key derived from `seed`.
    pub fn new(seed: u64) -> Self {
        Key(0).with(seed)
    }

    /// The key for an index or counter under this one.
    #[inline]
    #[must_use]
    pub fn with(self, counter: u64) -> Self {
        Key(mix(self.0.wrapping_add(counter.wrapping_add(1).wrapping_mul(GOLDEN_RATIO))))
    }

    /// The key for a name or purpose under this one.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.with(name.len() as u64), |key, byte| key.with(byte.into()))
    }

    /// The key as 64 random bits.
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// The key as a number in `[0, 1)`.
    #[inline]
    pub fn uniform(self) -> f64 {
        (self.0 >> 11) as i64 as f64 / (1u64 << 53) as f64
    }

    /// The key as a number in `0..bound`.
    #[inline]
    pub fn below(self, bound: usize) -> usize {
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }

    /// The key as an index drawn in proportion to `weights`; `None` if all are zero.
    pub fn choose(self, weights: &[f64]) -> Option<usize> {
        let mut left = self.uniform() * weights.iter().sum::<f64>();
        let drawn = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        drawn.or_else(|| weights.iter().rposition(|&weight| weight > 0.0))
    }

    /// A sequence of draws, for use with `rand`.
    pub fn stream(self) -> Stream {
        Stream { key: self, drawn: 0 }
    }
}

/// The keys `key.with(0)`, `key.with(1)`, … as a `rand` generator.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    key: Key,
    drawn: u64,
}

impl Stream {
    /// The next key of the sequence.
    #[inline]
    pub fn draw(&mut self) -> Key {
        self.drawn += 1;
        self.key.with(self.drawn - 1)
    }
}

impl rand::TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.draw().bits() >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.draw().bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill_with(|| (self.draw().bits() >> 56) as u8);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_splitmix64() {
        let mut stream = Key(0).stream();
        assert_eq!(stream.draw().bits(), 0xE220_A839_7B1D_CDAF);
        assert_eq!(stream.draw().bits(), 0x6E78_9E6A_A1B9_65F4);
    }

    #[test]
    fn choices_follow_their_weights() {
        let mut counts = [0.0; 3];
        for draw in 0..40_000 {
            counts[Key::new(1).with(draw).choose(&[1.0, 0.0, 3.0]).unwrap()] += 1.0 / 40_000.0;
        }
        assert!(counts[1] == 0.0 && f64::abs(counts[0] - 0.25) < 0.01, "{counts:?}");
        assert_eq!(Key::new(1).choose(&[0.0, 0.0]), None);
    }
}
