//! What the headers of a reply say of its place among the pages.

/// The facts that backends put into headers, where the body is a bare list.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PageHeaders {
    /// The number of items in all.
    pub total: Option<u64>,
    /// The number of pages in all.
    pub page_count: Option<u64>,
    /// The size of a full page.
    pub page_size: Option<u64>,
    /// Whether a page follows.
    pub has_more: Option<bool>,
    /// What the next request must send. It may be a page's number.
    pub cursor: Option<String>,
}

/// What comes before the part of a name that has the meaning, in the order in which it may.
const PREFIXES: [&str; 5] = ["x-", "pagination-", "wp-", "opc-", "ms-"];

impl PageHeaders {
    /// Takes in one header, whose name is in lower case. Says whether it is a count or a flag,
    /// of which these facts tell all.
    pub fn read(&mut self, name: &str, value: &[u8]) -> bool {
        let stem = PREFIXES.iter().fold(name, |name, it| name.strip_prefix(it).unwrap_or(name));
        let text = || str::from_utf8(value).unwrap_or_default().trim();
        let cursor = || Some(text().to_owned()).filter(|it| !it.is_empty() && it != "null");
        match stem {
            "total" | "total-count" | "totalcount" | "total-items" | "total-results"
            | "total-records" | "total-entries" => set(&mut self.total, text().parse().ok()),
            // As in `0-24/319` and `items 0-24/319`.
            "content-range" if !text().starts_with("bytes") => {
                set(&mut self.total, text().rsplit_once('/').and_then(|it| it.1.parse().ok()))
            }
            "total-pages" | "totalpages" | "page-count" | "pagecount" => {
                set(&mut self.page_count, text().parse().ok())
            }
            "per-page" | "perpage" | "page-size" => set(&mut self.page_size, text().parse().ok()),
            "has-more" | "hasmore" | "has-next-page" => {
                set(&mut self.has_more, text().to_ascii_lowercase().parse().ok())
            }
            // It is there, and empty, on the last page.
            "next-page" => {
                self.cursor = cursor();
                self.has_more = Some(self.cursor.is_some());
                false
            }
            _ if Self::is_cursor(stem) => {
                set(&mut self.cursor, cursor());
                false
            }
            _ => false,
        }
    }

    /// Whether the header of this name holds a cursor, however much it sounds like a credential.
    pub fn is_cursor(name: &str) -> bool {
        const ENDINGS: [&str; 9] = [
            "continuation",
            "continuationtoken",
            "continuation-token",
            "next-cursor",
            "nextcursor",
            "next-marker",
            "next-page-token",
            "nextpagetoken",
            "next-token",
        ];
        ENDINGS.iter().any(|ending| name.ends_with(ending))
    }
}

fn set<T>(fact: &mut Option<T>, found: Option<T>) -> bool {
    found.map(|found| *fact = Some(found)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> PageHeaders {
        let mut facts = PageHeaders::default();
        facts.read(name, value.as_bytes());
        facts
    }

    #[test]
    fn a_total_is_known_by_its_usual_names_and_by_no_other() {
        for name in ["x-total-count", "x-total", "x-wp-total", "x-pagination-total-count"] {
            assert_eq!(read(name, " 319").total, Some(319), "{name}");
        }
        assert_eq!(read("content-range", "0-24/319").total, Some(319));
        for (name, value) in [
            ("content-range", "bytes 0-24/319"),
            ("content-range", "0-24/*"),
            ("x-ratelimit-total", "319"),
            ("x-total-count", "-1"),
        ] {
            assert_eq!(read(name, value), PageHeaders::default(), "{name}: {value}");
        }
    }

    #[test]
    fn an_empty_cursor_is_none() {
        assert_eq!(read("x-ms-continuationtoken", "c").cursor.as_deref(), Some("c"));
        assert_eq!(read("x-next-cursor", "null").cursor, None);
        assert_eq!(read("x-next-page", "").has_more, Some(false));
    }
}
