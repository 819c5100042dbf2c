//! From values to places along an axis, and round numbers to mark it with.

use super::extremes;

/// A stretch of values, and its marks.
pub struct Span {
    low: f64,
    high: f64,
    log: bool,
    /// The share of the way along, and the label, of each mark.
    pub ticks: Vec<(f64, String)>,
}

impl Span {
    /// From `low` to `high` exactly, with about five marks; only whole ones if `whole`.
    pub fn between(low: f64, high: f64, whole: bool) -> Self {
        let high = if high - low > 1e-9 * low.abs() { high } else { low + low.abs().max(1.0) };
        let step = round_step(high - low).max(f64::from(whole));
        let first = (low / step - 1e-9).ceil();
        let values = (0..12).map(|count| (first + f64::from(count)) * step);
        let ticks = values.take_while(|&value| value <= high + 1e-9 * step);
        let ticks = ticks.map(|value| ((value - low) / (high - low), number(value, 6))).collect();
        Span { low, high, log: false, ticks }
    }

    /// From 0, or a round number below all `values`, to a round number above them.
    pub fn from_zero(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.into_iter().chain([0.0])).unwrap_or_default();
        let step = round_step(if high > low { high - low } else { 1.0 });
        Self::between((low / step).floor() * step, (high / step).ceil() * step, false)
    }

    /// The powers of ten around the positive `values`.
    pub fn logarithmic(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.into_iter().map(f64::log10)).unwrap_or((-6.0, 0.0));
        let (low, high) = (low.floor(), high.ceil().max(low.floor() + 1.0));
        if high - low <= 2.0 && low >= -3.0 && high <= 6.0 {
            let decades = (low as i32..=high as i32).map(|power| 10f64.powi(power));
            let values = decades.flat_map(|decade| [decade, 2.0 * decade, 5.0 * decade]);
            let ticks =
                values.map(|value| ((value.log10() - low) / (high - low), number(value, 3)));
            let ticks = ticks.take(3 * (high - low) as usize + 1).collect();
            return Span { low, high, log: true, ticks };
        }
        let step = ((high - low) / 7.0).ceil() as i32;
        let plain = low >= -2.0 && high <= 4.0;
        let label = |power| if plain { number(10f64.powi(power), 3) } else { power_of_ten(power) };
        let powers = (low as i32..=high as i32).filter(|power| power % step == 0);
        let ticks = powers.map(|power| ((f64::from(power) - low) / (high - low), label(power)));
        Span { low, high, log: true, ticks: ticks.collect() }
    }

    /// Equal bands with these names, for the values 0, 1, ….
    pub fn bands(names: &[String]) -> Self {
        let count = names.len().max(1) as f64;
        let tick = |(at, name): (usize, &String)| ((at as f64 + 0.5) / count, name.clone());
        let ticks = names.iter().enumerate().map(tick).collect();
        Span { low: -0.5, high: count - 0.5, log: false, ticks }
    }

    /// How far along `value` is, from 0 to 1. What lies outside is put at the nearer end.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.log { value.max(0.0).log10() } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }
}

/// The step of 1, 2 or 5 times a power of ten that cuts `range` into at most six parts.
fn round_step(range: f64) -> f64 {
    let unit = 10f64.powf((range / 6.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit);
    steps.find(|step| range / step <= 6.0 + 1e-9).unwrap_or(10.0 * unit)
}

fn power_of_ten(power: i32) -> String {
    let raised = |digit: char| match digit.to_digit(10) {
        Some(digit) => ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'][digit as usize],
        None => '⁻',
    };
    "10".chars().chain(power.to_string().chars().map(raised)).collect()
}

/// `value` to at most this many significant digits, or to the unit if that is more.
pub fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let text = match rounded.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e3 => rounded.to_string(),
        1e3..1e9 if rounded.fract() == 0.0 => {
            let mut whole = format!("{:.0}", value.abs());
            (1..whole.len()).rev().skip(2).step_by(3).for_each(|at| whole.insert(at, ','));
            if value < 0.0 { format!("-{whole}") } else { whole }
        }
        1e3..1e9 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    };
    text.replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(span: &Span) -> Vec<&str> {
        assert!(span.ticks.iter().all(|(share, _)| (-1e-9..=1.0 + 1e-9).contains(share)));
        span.ticks.iter().map(|(_, label)| &**label).collect()
    }

    #[test]
    fn marks_are_round_numbers() {
        assert_eq!(labels(&Span::between(-0.1, 0.35, false)), ["−0.1", "0", "0.1", "0.2", "0.3"]);
        assert_eq!(labels(&Span::logarithmic([12.0, 70.0])), ["10", "20", "50", "100"]);
        assert_eq!(labels(&Span::between(0.0, 2.0, true)), ["0", "1", "2"]);
        assert_eq!(labels(&Span::from_zero([23_456.0])).last(), Some(&"25,000"));
        assert_eq!(labels(&Span::logarithmic([0.0, 2e-4, 0.05])), ["10⁻⁴", "10⁻³", "10⁻²", "10⁻¹"]);
    }

    #[test]
    fn any_values_get_a_finite_axis() {
        for values in [&[][..], &[0.0], &[3.0, 3.0], &[f64::NAN, 1e-300, 1e300], &[-5.0]] {
            let values = || values.iter().copied();
            let (low, high) = extremes(values()).unwrap_or_default();
            let spans = [
                Span::from_zero(values()),
                Span::logarithmic(values()),
                Span::between(low, high, false),
            ];
            for span in spans {
                assert!((2..=8).contains(&labels(&span).len()), "{:?}", span.ticks);
                assert!(span.share(low).is_finite() && span.share(high).is_finite());
            }
        }
    }
}
