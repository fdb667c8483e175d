//! Removes members from a JSON text, in place, so that a large reply is never held twice.

use std::borrow::Cow;

use mcpgen_core::json_text::scan::{after, unquote, value_end};
use mcpgen_core::json_text::string_end;

/// Paths are followed this deep. A longer one keeps or removes the whole value at this depth.
pub(crate) const MAX_DEPTH: usize = 64;

/// Keeps only what the paths name, and the way to it.
pub(crate) fn select(json: &mut String, paths: &[&str]) {
    Editor::edit(json, None, |editor| editor.follow(paths, Named::Stays, 0));
}

/// Where a mask with dots starts. One without them names a key at any depth.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    Top,
    Anywhere,
}

/// Removes what a mask names, adds each value to `removed`, and says whether there was any.
pub(crate) fn mask(
    json: &mut String,
    mask: &str,
    start: Start,
    mut removed: Option<&mut Vec<String>>,
) -> bool {
    let length = json.len();
    Editor::edit(json, removed.as_deref_mut(), |editor| editor.remove_everywhere(mask));
    if mask.contains('.') {
        // MCP servers put a result that is no object under `result`.
        let paths = [mask, within(json, mask), &format!("result.{mask}")];
        let again = if start == Start::Anywhere { &paths[..] } else { &[] };
        Editor::edit(json, removed, |editor| editor.follow(&paths, Named::Goes { again }, 0));
    }
    json.len() < length
}

/// A path as it applies to the payload: clients see anything but an object under `result`.
pub(crate) fn within<'p>(json: &str, path: &'p str) -> &'p str {
    after(path, "result").filter(|_| !json.starts_with('{')).unwrap_or(path)
}

/// What becomes of a member that a path names. The opposite becomes of the others.
#[derive(Clone, Copy, PartialEq)]
enum Named<'p> {
    Stays,
    /// The paths in `again` also start in every member.
    Goes {
        again: &'p [&'p str],
    },
}

/// Reads a text and writes it back over itself.
struct Editor<'r> {
    bytes: Vec<u8>,
    read: usize,
    written: usize,
    removed: Option<&'r mut Vec<String>>,
}

impl<'r> Editor<'r> {
    fn edit(
        json: &mut String,
        removed: Option<&'r mut Vec<String>>,
        change: impl FnOnce(&mut Self),
    ) {
        let mut editor =
            Self { bytes: std::mem::take(json).into_bytes(), read: 0, written: 0, removed };
        change(&mut editor);
        editor.copy_to(editor.bytes.len());
        editor.bytes.truncate(editor.written);
        *json = String::from_utf8(editor.bytes).expect("only whole members were removed");
    }

    /// Edits the next value. Arrays take no step of a path, so only objects recurse.
    fn follow(&mut self, paths: &[&str], named: Named, depth: usize) {
        let mut open_arrays = 0_usize;
        while let Some(byte) = self.peek() {
            match byte {
                b'{' => self.follow_members(paths, named, depth),
                b'[' | b']' | b',' => {
                    open_arrays =
                        open_arrays + usize::from(byte == b'[') - usize::from(byte == b']');
                    self.copy_to(self.read + 1);
                }
                _ => self.copy_to(value_end(&self.bytes, self.read)),
            }
            if open_arrays == 0 {
                break;
            }
        }
    }

    fn follow_members(&mut self, paths: &[&str], named: Named, depth: usize) {
        self.copy_to(self.read + 1);
        while self.peek() == Some(b'"') {
            let (name, colon) = self.string();
            let mut rests: Vec<_> = paths.iter().filter_map(|path| after(path, &name)).collect();
            if let Named::Goes { again } = named {
                rests.extend(again);
            }
            let is_named = rests.contains(&"") || (!rests.is_empty() && depth == MAX_DEPTH);
            if !is_named && !rests.is_empty() {
                self.copy_to(colon + 1);
                self.follow(&rests, named, depth + 1);
            } else if is_named == (named == Named::Stays) {
                self.copy_to(value_end(&self.bytes, colon + 1));
            } else {
                self.remove_member(colon);
            }
            if self.peek() == Some(b',') {
                self.copy_to(self.read + 1);
            }
        }
        self.copy_to(self.read + 1);
    }

    fn remove_everywhere(&mut self, key: &str) {
        while let Some(distance) = memchr::memchr(b'"', &self.bytes[self.read..]) {
            self.copy_to(self.read + distance);
            let end = string_end(&self.bytes, self.read);
            if self.bytes.get(end) == Some(&b':') && self.string().0 == key {
                self.remove_member(end);
            } else {
                self.copy_to(end);
            }
        }
    }

    /// Passes over a member, and over the comma on one side of it.
    fn remove_member(&mut self, colon: usize) {
        self.read = value_end(&self.bytes, colon + 1);
        if let Some(removed) = &mut self.removed {
            removed.push(String::from_utf8_lossy(&self.bytes[colon + 1..self.read]).into_owned());
        }
        if self.peek() == Some(b',') {
            self.read += 1;
        } else if self.bytes[..self.written].ends_with(b",") {
            self.written -= 1;
        }
    }

    /// The string that comes next, and the position after it.
    fn string(&self) -> (Cow<'_, str>, usize) {
        let end = string_end(&self.bytes, self.read);
        (unquote(&self.bytes[self.read..end]), end)
    }

    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.read).copied()
    }

    fn copy_to(&mut self, end: usize) {
        if self.written < self.read {
            self.bytes.copy_within(self.read..end, self.written);
        }
        self.written += end - self.read;
        self.read = end;
    }
}
