//! The headers that a caller's request passes on to the backend.

use std::borrow::Cow;

use super::caller::Caller;

/// These name a request, so each has another value. None says on whose behalf it is made.
const REQUEST_IDS: [&str; 4] = ["correlation-id", "request-id", "x-correlation-id", "x-request-id"];

/// One header of a caller's request.
#[derive(Clone)]
pub struct ForwardedHeader {
    /// In lower case.
    pub name: String,
    /// As the caller sent it.
    pub value: String,
    /// Whether it is hidden in results and records.
    pub is_secret: bool,
}

impl ForwardedHeader {
    /// Those of a caller that may change whose data a call reaches, as a tenant's id does.
    pub fn binding(caller: &Caller) -> impl Iterator<Item = &Self> {
        caller.forwarded().iter().filter(|header| !REQUEST_IDS.contains(&header.name.as_str()))
    }
}

/// Whom an approval, a session or a sealed state is for: the caller, with the headers that bind it.
pub fn owner_of(caller: &Caller) -> Cow<'_, str> {
    let mut owner = Cow::Borrowed(caller.id());
    for ForwardedHeader { name, value, .. } in ForwardedHeader::binding(caller) {
        // No header can hold a NUL.
        owner.to_mut().extend(["\0", name, "\0", value]);
    }
    owner
}
