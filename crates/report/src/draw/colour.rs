//! Colours that survive colour blindness and grey print.

use std::fmt;

use super::svg::{Anchor, Pen, Point, Svg};

/// Red, green and blue, written as `0xRRGGBB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub u32);

pub const WHITE: Colour = Colour(0xffffff);
pub const INK: Colour = Colour(0x1f2933);
pub const MUTED: Colour = Colour(0x616e7c);
pub const FAINT: Colour = Colour(0xe4e7eb);

// The palette of Okabe and Ito (2008).
pub const BLUE: Colour = Colour(0x0072b2);
pub const VERMILION: Colour = Colour(0xd55e00);
pub const GREEN: Colour = Colour(0x009e73);
pub const PURPLE: Colour = Colour(0xcc79a7);
pub const ORANGE: Colour = Colour(0xe69f00);
pub const SKY: Colour = Colour(0x56b4e9);
const YELLOW: Colour = Colour(0xf0e442);

/// The colour of one of several things that have no order. They repeat after ten.
pub fn distinct(index: usize) -> Colour {
    let (brown, grey) = (Colour(0x7a4b2a), Colour(0x9aa5b1));
    [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, grey, brown, YELLOW][index % 10]
}

impl Colour {
    pub fn channels(self) -> [u8; 3] {
        let [_, red, green, blue] = self.0.to_be_bytes();
        [red, green, blue]
    }

    /// This colour, moved `share` of the way to `other`.
    pub fn towards(self, other: Colour, share: f64) -> Colour {
        let pairs = self.channels().into_iter().zip(other.channels());
        let mixed = pairs.map(|(a, b)| f64::from(a) * (1.0 - share) + f64::from(b) * share);
        Colour(mixed.fold(0, |all, channel| all << 8 | channel.round() as u32))
    }

    /// The colour of text on it.
    pub fn ink(self) -> Colour {
        let [red, green, blue] = self.channels().map(u32::from);
        if 299 * red + 587 * green + 114 * blue > 135_000 { INK } else { WHITE }
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{:06x}", self.0)
    }
}

/// Evenly spaced colours, between which the rest are mixed.
#[derive(Clone, Copy)]
pub struct Ramp(&'static [u32]);

/// After viridis, by Smith and van der Walt (CC0).
pub const VIRIDIS: Ramp = Ramp(&[
    0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725,
]);
/// After their magma, from light to dark.
pub const HEAT: Ramp =
    Ramp(&[0xfffdf2, 0xfec488, 0xfc8961, 0xe75263, 0xb73779, 0x832681, 0x51127c, 0x1d1147]);
pub const GREYS: Ramp = Ramp(&[0x000000, 0xffffff]);
/// It ends where it starts, for angles.
pub const WHEEL: Ramp =
    Ramp(&[0xe0605a, 0xd9a520, 0x5fb655, 0x1fb5b8, 0x5a86e6, 0xc466cc, 0xe0605a]);

impl Ramp {
    /// The highest level of a ramp in an image. The byte above it is left for the background.
    pub const TOP: u8 = 254;

    /// The colour `share` of the way along.
    pub fn at(self, share: f64) -> Colour {
        let place = share.clamp(0.0, 1.0) * (self.0.len() - 1) as f64;
        let below = (place as usize).min(self.0.len() - 2);
        Colour(self.0[below]).towards(Colour(self.0[below + 1]), place - below as f64)
    }

    /// The level that stands for `share` of the way along.
    pub fn level(share: f64) -> u8 {
        (share.clamp(0.0, 1.0) * f64::from(Self::TOP)).round() as u8
    }

    /// The colour of each level.
    pub fn levels(self) -> impl Iterator<Item = Colour> {
        (0..=Self::TOP).map(move |level| self.at(f64::from(level) / f64::from(Self::TOP)))
    }

    /// Draws a key that takes [`KEY_HEIGHT`]: a bar, `ticks` at shares of its length, and a label.
    pub fn key(
        self,
        svg: &mut Svg,
        (x, y): Point,
        width: f64,
        ticks: &[(f64, String)],
        label: &str,
    ) {
        const STEPS: u8 = 48;
        for share in (0..STEPS).map(|step| f64::from(step) / f64::from(STEPS)) {
            let colour = self.at(share * f64::from(STEPS) / f64::from(STEPS - 1));
            // Each step reaches to the end, under the next, so that no seam shows.
            svg.rectangle((x + share * width, y), ((1.0 - share) * width, 9.0), colour);
        }
        svg.frame((x, y), (width, 9.0));
        for (share, text) in ticks {
            let x = x + share * width;
            svg.line((x, y + 9.0), (x, y + 12.0), INK, 0.8);
            svg.text((x, y + 20.0), Anchor::Middle, Pen::sized(11.0), text);
        }
        svg.text((x + width / 2.0, y + 36.0), Anchor::Middle, Pen::sized(12.0), label);
    }
}

/// The height of a ramp's [key](Ramp::key).
pub const KEY_HEIGHT: f64 = 50.0;
