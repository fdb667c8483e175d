//! Where the reading of a cut result stopped. It travels in the next call, so no state is kept.

use std::fmt;

/// What is still to be read of a result. It names only positions in what the caller may see anyway,
/// so it needs no seal.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Place {
    /// The strings of the JSON that were cut, in their order.
    pub(crate) strings: Vec<Spot>,
    /// The first text of the content that was cut. All later ones are unread.
    pub(crate) piece: Option<Spot>,
    /// How many items of the page fitted, if it lost any.
    pub(crate) items: Option<usize>,
    /// Of the whole of every text that is still to be read.
    pub(crate) digest: Option<u64>,
}

/// A position in one of several texts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Spot {
    /// How many texts come before this one.
    pub text: usize,
    /// How many of its characters have been shown.
    pub shown: usize,
}

impl Place {
    /// Reads what [`Display`](fmt::Display) wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let spot = |numbers: &str| {
            let (text, shown) = numbers.split_once('-')?;
            Some(Spot { text: text.parse().ok()?, shown: shown.parse().ok()? })
        };
        let mut place = Self::default();
        for part in text.split('.') {
            match part.split_at_checked(1)? {
                ("s", numbers) => place.strings.push(spot(numbers)?),
                ("p", numbers) => place.piece = Some(spot(numbers)?),
                ("i", number) => place.items = Some(number.parse().ok()?),
                ("d", number) => place.digest = Some(u64::from_str_radix(number, 16).ok()?),
                _ => return None,
            }
        }
        (!place.is_end() && place.strings.is_sorted_by(|a, b| a.text < b.text)).then_some(place)
    }

    /// The same place, in a text that may have changed.
    #[must_use]
    pub fn unchecked(&self) -> Self {
        Self { digest: None, ..self.clone() }
    }

    pub(crate) fn is_end(&self) -> bool {
        self.strings.is_empty() && self.piece.is_none()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spot = |kind, Spot { text, shown }| format!("{kind}{text}-{shown}");
        let parts = (self.strings.iter().map(|&it| spot('s', it)))
            .chain(self.piece.map(|it| spot('p', it)))
            .chain(self.items.map(|count| format!("i{count}")))
            .chain(self.digest.map(|digest| format!("d{digest:x}")));
        f.write_str(&Vec::from_iter(parts).join("."))
    }
}
