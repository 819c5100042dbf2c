//! Parameters that change over a phase of training.

use serde::{Deserialize, Serialize};

/// A number as a function of progress, from 0 to 1, through a phase of training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rate {
    /// The same throughout.
    Constant(f64),
    /// From the first value to the second in equal steps.
    Linear(f64, f64),
    /// From the first value to the second in equal ratios.
    Geometric(f64, f64),
    /// Straight lines through (progress, value) points, and level beyond them.
    Points(Vec<(f64, f64)>),
}

impl Rate {
    /// The value at `progress`.
    pub fn at(&self, progress: f64) -> f64 {
        match *self {
            Rate::Constant(value) => value,
            Rate::Linear(from, to) => from + (to - from) * progress,
            Rate::Geometric(from, to) => from * (to / from).powf(progress),
            Rate::Points(ref points) => match points.partition_point(|&(at, _)| at <= progress) {
                0 => points[0].1,
                passed if passed == points.len() => points[passed - 1].1,
                passed => {
                    let ((start, from), (end, to)) = (points[passed - 1], points[passed]);
                    from + (to - from) * (progress - start) / (end - start)
                }
            },
        }
    }

    /// Requires that the rate, as the value of `field`, is well formed and stays within `bounds`.
    pub fn check(
        &self,
        field: &str,
        bounds: std::ops::RangeInclusive<f64>,
    ) -> Result<(), crate::ModelError> {
        let require = |holds, message: &str| crate::ModelError::require(holds, field, message);
        let values = match *self {
            Rate::Constant(value) => vec![value],
            Rate::Linear(from, to) => vec![from, to],
            Rate::Geometric(from, to) => {
                require(from * to > 0.0, "needs two numbers of one sign to be geometric")?;
                vec![from, to]
            }
            Rate::Points(ref points) => {
                let inside = points.iter().all(|(at, _)| (0.0..=1.0).contains(at));
                let ordered = !points.is_empty() && points.is_sorted_by(|a, b| a.0 <= b.0);
                require(inside && ordered, "needs points whose progress rises from 0 to 1")?;
                points.iter().map(|&(_, value)| value).collect()
            }
        };
        let within = values.iter().all(|value| bounds.contains(value));
        require(within, &format!("must stay between {} and {}", bounds.start(), bounds.end()))
    }
}
