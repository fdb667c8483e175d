//! W3C trace context.

/// What the standard asks every system to carry.
const MAX_STATE_BYTES: usize = 512;

/// The place of a request in a trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    /// The whole trace.
    pub trace: u128,
    /// This span.
    pub id: u64,
    /// The span that caused it.
    pub parent: Option<u64>,
}

impl Span {
    /// A new span that this one caused.
    pub fn child(self) -> Self {
        Self { id: fastrand::u64(1..), parent: Some(self.id), ..self }
    }
}

/// The context that a client sent.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    id: u128,
    parent: u64,
    flags: u8,
    state: Option<String>,
}

impl Trace {
    /// A malformed context is none at all, as the standard demands.
    pub fn parse(traceparent: &str, state: Option<&str>) -> Option<Self> {
        let mut fields = traceparent.split('-');
        let mut hex = |digits: usize| {
            let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let field = fields.next().filter(|it| it.len() == digits && it.bytes().all(is_digit));
            u128::from_str_radix(field?, 16).ok()
        };
        let (version, id, parent, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)? as u8);
        let is_whole = version > 0 || fields.next().is_none();
        let state = state.filter(|state| state.len() <= MAX_STATE_BYTES).map(str::to_owned);
        let is_valid = is_whole && version != 0xff && id != 0 && parent != 0;
        is_valid.then_some(Self { id, parent, flags, state })
    }

    /// The headers for the backend, and our own span if it is to be recorded.
    pub fn continued(
        received: Option<Self>,
        is_traced: bool,
    ) -> (Vec<(&'static str, String)>, Option<Span>) {
        let is_sampled = received.as_ref().is_none_or(|trace| trace.flags & 1 == 1);
        if !is_traced || !is_sampled {
            return (received.map(Self::into_headers).unwrap_or_default(), None);
        }
        let (id, parent) = (fastrand::u64(1..), received.as_ref().map(|trace| trace.parent));
        let onward = match received {
            Some(trace) => Self { parent: id, ..trace },
            None => Self { id: fastrand::u128(1..), parent: id, flags: 1, state: None },
        };
        let span = Span { trace: onward.id, id, parent };
        (onward.into_headers(), Some(span))
    }

    fn into_headers(self) -> Vec<(&'static str, String)> {
        let Self { id, parent, flags, state } = self;
        let mut headers = vec![("traceparent", format!("00-{id:032x}-{parent:016x}-{flags:02x}"))];
        headers.extend(state.map(|state| ("tracestate", state)));
        headers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

    #[test]
    fn any_valid_context_is_passed_on_unchanged() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (id, parent) = (random.u128(1..), random.u64(1..));
            let sent = format!("00-{id:032x}-{parent:016x}-{:02x}", random.u8(..));
            let expected = vec![("traceparent", sent.clone()), ("tracestate", "a=b".to_owned())];
            assert_eq!(Trace::continued(Trace::parse(&sent, Some("a=b")), false), (expected, None));
        }
    }

    #[test]
    fn a_malformed_context_is_dropped() {
        for malformed in [
            format!("ff-{TRACE}-00f067aa0ba902b7-01"),
            format!("00-{TRACE}-0000000000000000-01"),
            format!("00-{TRACE}-00F067AA0BA902B7-01"),
            format!("00-{TRACE}-+0f067aa0ba902b7-01"),
            format!("00-{TRACE}-00f067aa0ba902b7-01-more"),
            format!("00-{TRACE}"),
        ] {
            assert_eq!(Trace::parse(&malformed, None), None, "{malformed}");
        }
        assert!(Trace::parse(&format!("01-{TRACE}-00f067aa0ba902b7-01-more"), None).is_some());
    }
}
