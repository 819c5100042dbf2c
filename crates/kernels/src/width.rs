//! Vector lengths known at compile time where they are common, and at run time otherwise.

/// The length of the vectors that a kernel works on.
pub trait Width: Copy {
    /// Working space for one vector: registers for a fixed width.
    type Buffer<'a>: AsRef<[f64]> + AsMut<[f64]>;

    /// The length.
    fn get(self) -> usize;

    /// A vector full of `value`. A run-time width takes it from the start of `spare`.
    fn buffer(self, spare: &mut [f64], value: f64) -> Self::Buffer<'_>;
}

/// A width known at compile time.
#[derive(Clone, Copy, Debug)]
pub struct Fixed<const N: usize>;

impl<const N: usize> Width for Fixed<N> {
    type Buffer<'a> = [f64; N];

    #[inline(always)]
    fn get(self) -> usize {
        N
    }

    #[inline(always)]
    fn buffer(self, _: &mut [f64], value: f64) -> [f64; N] {
        [value; N]
    }
}

impl Width for usize {
    type Buffer<'a> = &'a mut [f64];

    #[inline(always)]
    fn get(self) -> usize {
        self
    }

    #[inline(always)]
    fn buffer(self, spare: &mut [f64], value: f64) -> &mut [f64] {
        let buffer = &mut spare[..self];
        buffer.fill(value);
        buffer
    }
}

/// Evaluates `body` with `width` bound to a [`Width`]: fixed if the length is one of those listed
/// (by default 2, 3 and 4), and a plain `usize` otherwise.
#[macro_export]
macro_rules! with_width {
    ($length:expr, $width:ident => $body:expr) => {
        $crate::with_width!($length, [2, 3, 4], $width => $body)
    };
    ($length:expr, [$($fixed:literal),*], $width:ident => $body:expr) => {
        match $length {
            $($fixed => {
                let $width = $crate::Fixed::<$fixed>;
                $body
            })*
            $width => $body,
        }
    };
}
