//! Finds the id of a message that cannot be read, so that it can still be answered.
//!
//! It follows only quotes and brackets, and keeps next to nothing. So it gets past invalid UTF-8,
//! any depth and any length, to an id that comes last, as the TypeScript SDK writes it.

use mcpgen_core::json_text::{is_valid, scan};

const MAX_ID_BYTES: usize = 4096;

/// Of a batch that is refused as a whole, so many requests are answered.
const MAX_IDS: usize = 1000;

/// The ids in one message or batch, each as JSON text.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Ids {
    pub requests: Vec<String>,
    /// These answer requests of ours, and must not be answered in turn.
    pub responses: Vec<String>,
}

#[derive(Default)]
pub(super) struct IdScanner {
    found: Ids,
    /// The depth of a message's members: 1, or 2 in a batch. It is 0 before the first bracket.
    members_at: usize,
    depth: usize,
    is_over: bool,
    is_in_string: bool,
    is_escaped: bool,
    /// The key or the value that is being read, without what is nested in it.
    token: Vec<u8>,
    message: Message,
}

#[derive(Default)]
struct Message {
    id: Option<String>,
    is_at_id: bool,
    has_method: bool,
    has_outcome: bool,
}

impl Ids {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut scanner = IdScanner::default();
        scanner.feed(bytes);
        scanner.finish()
    }
}

impl IdScanner {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.is_over {
                return;
            }
            self.step(byte);
        }
    }

    /// A message that breaks off counts too, if its id came whole.
    pub(super) fn finish(mut self) -> Ids {
        self.end_message();
        self.found
    }

    fn step(&mut self, byte: u8) {
        let is_member = self.depth == self.members_at;
        match byte {
            _ if self.is_in_string => {
                self.is_in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
            }
            b'{' | b'[' if self.members_at == 0 => {
                (self.depth, self.members_at) = (1, if byte == b'{' { 1 } else { 2 });
                return;
            }
            // Only white space and a byte order mark may come before the first bracket.
            _ if self.members_at == 0 => return self.is_over = byte.is_ascii_graphic(),
            b'"' => self.is_in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                if is_member {
                    self.end_value();
                    self.end_message();
                }
                self.depth -= 1;
                return self.is_over = self.depth == 0;
            }
            b':' if is_member => return self.end_key(),
            b',' if is_member => return self.end_value(),
            _ => {}
        }
        if is_member && self.token.len() <= MAX_ID_BYTES {
            self.token.push(byte);
        }
    }

    fn end_key(&mut self) {
        let key = scan::unquote(self.token.trim_ascii());
        self.message.is_at_id = key == "id";
        self.message.has_method |= key == "method";
        self.message.has_outcome |= key == "result" || key == "error";
        self.token.clear();
    }

    fn end_value(&mut self) {
        if std::mem::take(&mut self.message.is_at_id) && self.token.len() <= MAX_ID_BYTES {
            let id = String::from_utf8_lossy(self.token.trim_ascii());
            if id.starts_with(|first| matches!(first, '"' | '-' | '0'..='9')) && is_valid(&id) {
                self.message.id = Some(id.into_owned());
            }
        }
        self.token.clear();
    }

    fn end_message(&mut self) {
        let Message { id, has_method, has_outcome, .. } = std::mem::take(&mut self.message);
        let Ids { requests, responses } = &mut self.found;
        let ids = if has_outcome && !has_method { responses } else { requests };
        ids.extend(id.filter(|_| ids.len() < MAX_IDS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_ids_of_requests_are_found_however_the_bytes_are_cut() {
        let cases: [(&[u8], &[&str]); 11] = [
            (br#"{"params":{"id":1,"a":["\"},\\",{"id":2}]}, "id" : "a,\"}" }"#, &[r#""a,\"}""#]),
            (b"\xef\xbb\xbf {\"method\":\"\xff\",\"\\u0069d\":1e400}", &["1e400"]),
            (br#"[{"id":1},7,[{"id":2}],{"id":3,"result":{}},{"id":-4}]"#, &["1", "-4"]),
            (br#"{"id":1,"method":"a","result":0}"#, &["1"]),
            (br#"{"id":12,"params":{"cut"#, &["12"]),
            (br#"{"method":"a","id":12"#, &[]),
            (br#"{"id":null}"#, &[]),
            (br#"{"id":[1]}"#, &[]),
            (br#"{"id":1 2}"#, &[]),
            (br#"log: {"id":1}"#, &[]),
            (br#"{}}]{"id":1}"#, &[]),
        ];
        for (bytes, wanted) in cases {
            assert_eq!(Ids::of(bytes).requests, wanted, "{}", bytes.escape_ascii());
            let mut scanner = IdScanner::default();
            bytes.chunks(1).for_each(|byte| scanner.feed(byte));
            assert_eq!(scanner.finish(), Ids::of(bytes));
        }
    }
}
