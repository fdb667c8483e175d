//! Who may open the page, and what they may do there.

mod approver;

pub(super) use self::approver::{Approver, Forbidden};
