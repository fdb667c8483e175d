//! The value of a number as it is written in decimal, with any number of digits.

use std::cmp::Ordering;

use serde_json::Number;

/// Equal values are equal here, however they were written.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    /// With no zero at either end, so zero has none.
    digits: String,
    /// The power of ten that the last digit stands for.
    exponent: i64,
}

impl Decimal {
    /// Reads a number in JSON's notation. Fails if its exponent does not fit 32 bits.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole.trim_start_matches('-'), fraction].concat();
        let zeros = all.len() - all.trim_end_matches('0').len();
        let exponent =
            i64::from(exponent.parse::<i32>().ok()?) + zeros as i64 - fraction.len() as i64;
        Some(match all.trim_matches('0') {
            "" => Self::default(),
            digits => Self { is_negative: text.starts_with('-'), digits: digits.into(), exponent },
        })
    }

    /// A double counts as the shortest decimal that reads back as it.
    pub fn of(number: &Number) -> Self {
        Self::parse(&number.to_string()).unwrap_or_default()
    }

    /// Whether it has no fraction.
    pub fn is_whole(&self) -> bool {
        self.exponent >= 0
    }

    /// Divides in decimal, so that 19.99 is a multiple of 0.01.
    pub fn is_multiple_of(&self, step: &Self) -> bool {
        let divisor = step.digits.parse::<u64>().ok().filter(|_| !self.digits.is_empty());
        let Some(divisor) = divisor.map(u128::from) else { return true };
        // Neither has a trailing zero, so a number with finer digits than the step is no multiple.
        let Ok(zeros) = usize::try_from(self.exponent - step.exponent) else { return false };
        // A zero adds a factor of 2 and one of 5, and the divisor has fewer than 64 of each.
        let digits = self.digits.bytes().chain(std::iter::repeat_n(b'0', zeros.min(64)));
        digits.fold(0, |rest, digit| (rest * 10 + u128::from(digit - b'0')) % divisor) == 0
    }

    fn magnitude(&self) -> (bool, i64, &str) {
        (!self.digits.is_empty(), self.exponent + self.digits.len() as i64, &self.digits)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.is_negative, other.is_negative) {
            (false, false) => self.magnitude().cmp(&other.magnitude()),
            (true, true) => other.magnitude().cmp(&self.magnitude()),
            (ours, theirs) => theirs.cmp(&ours),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_integers_however_they_are_spelt() {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut thousandths = || {
            let value = (rng.i64(..) >> rng.u32(8..64)) * 10_i64.pow(rng.u32(..3));
            let (sign, size) = (if value < 0 { "-" } else { "" }, value.abs());
            let text = match rng.u8(..3) {
                0 => format!("{value}E-3"),
                1 => format!("{sign}{}.{:03}00", size / 1000, size % 1000),
                _ => format!("{sign}0.{size:020}e+17"),
            };
            (value, Decimal::parse(&text).unwrap())
        };
        for _ in 0..5000 {
            let ((a, first), (b, second)) = (thousandths(), thousandths());
            assert_eq!((first.cmp(&second), first == second), (a.cmp(&b), a == b), "{a} {b}");
            assert_eq!(first.is_whole(), a % 1000 == 0, "{a}");
            assert_eq!(first.is_multiple_of(&second), b == 0 || a % b == 0, "{a} {b}");
        }
    }
}
