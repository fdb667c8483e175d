//! How libpq spells its parameters: in a URL, as `key=value` pairs, and in its two files.
//!
//! No error here quotes the text, which may hold a password.

use percent_encoding::percent_decode_str;

pub(super) type Pairs = Vec<(String, String)>;

/// The parameters of an address in either form, in their order.
pub(super) fn address(text: &str) -> Result<Pairs, &'static str> {
    match ["postgres://", "postgresql://"].iter().find_map(|scheme| text.strip_prefix(scheme)) {
        Some(rest) => url(rest),
        None => key_values(text),
    }
}

/// `[user[:password]@][host[:port][,...]][/dbname][?key=value[&...]]`
fn url(text: &str) -> Result<Pairs, &'static str> {
    // A password may hold a `/` or a `?`. With both, in that order, the `@` is in the query.
    let is_login = |login: &str| !login.split_once('/').is_some_and(|(_, rest)| rest.contains('?'));
    let (login, rest) = text.split_once('@').filter(|(it, _)| is_login(it)).unwrap_or(("", text));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) =
        servers.split(',').map(server).collect::<Result<_, _>>()?;
    let (host, port) = (hosts.join(","), ports.join(","));

    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", &host),
        ("port", &port),
        ("dbname", dbname),
    ];
    pairs.retain(|(_, value)| !value.is_empty());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(match pair.split_once('=').ok_or("a parameter of its query has no `=`")? {
            // As JDBC spells it.
            ("ssl", "true") => ("sslmode", "require"),
            pair => pair,
        });
    }
    pairs.into_iter().map(|(key, value)| Ok((decoded(key)?, decoded(value)?))).collect()
}

fn server(text: &str) -> Result<(&str, &str), &'static str> {
    let Some(bracketed) = text.strip_prefix('[') else {
        return Ok(text.split_once(':').unwrap_or((text, "")));
    };
    let with_port = bracketed.split_once("]:");
    with_port.or(bracketed.strip_suffix(']').zip(Some(""))).ok_or("an IPv6 address has no `]`")
}

fn decoded(text: &str) -> Result<String, &'static str> {
    let text = percent_decode_str(text).decode_utf8();
    Ok(text.map_err(|_| "a percent-encoded part is not UTF-8")?.into_owned())
}

/// `key = value key = 'a value'`, where a backslash takes the next character as it is.
fn key_values(text: &str) -> Result<Pairs, &'static str> {
    let (mut pairs, mut rest) = (Pairs::new(), text.trim_start());
    while !rest.is_empty() {
        let pair = rest.split_once('=').map(|(key, after)| (key.trim_end(), after.trim_start()));
        let (key, after) = (pair.filter(|(key, _)| !key.contains(char::is_whitespace)))
            .ok_or("a word has no `=`; put a value with spaces in single quotes")?;
        let (value, after) = match after.strip_prefix('\'') {
            Some(quoted) => match unescape_until(quoted, |c| c == '\'') {
                (_, None) => return Err("a quote is not closed"),
                closed => closed,
            },
            None => unescape_until(after, char::is_whitespace),
        };
        pairs.push((key.to_owned(), value));
        rest = after.unwrap_or_default().trim_start();
    }
    Ok(pairs)
}

/// The text before the first end that no backslash escapes, and what follows that end.
fn unescape_until(text: &str, is_end: fn(char) -> bool) -> (String, Option<&str>) {
    let (mut value, mut chars) = (String::new(), text.chars());
    while let Some(next) = chars.next() {
        match next {
            '\\' => value.push(chars.next().unwrap_or('\\')),
            end if is_end(end) => return (value, Some(chars.as_str())),
            other => value.push(other),
        }
    }
    (value, None)
}

/// The parameters under `[name]` in a service file, or the number of a line that is none.
pub(super) fn service(file: &str, name: &str) -> Option<Result<Pairs, usize>> {
    let mut lines = (1..).zip(file.lines().map(str::trim));
    lines.find(|(_, line)| line.starts_with(&format!("[{name}]")))?;
    let lines = lines.take_while(|(_, line)| !line.starts_with('['));
    let pair = |(number, line): (usize, &str)| {
        line.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or(number)
    };
    Some(lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(pair).collect())
}

/// The password on the first line of a password file that fits a host, port, database and user.
pub(super) fn password(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines().filter(|line| !line.starts_with('#')).find_map(|mut line| {
        for wanted in wanted {
            let (field, rest) = unescape_until(line, |c| c == ':');
            line = rest.filter(|_| line.starts_with("*:") || field == wanted)?;
        }
        Some(unescape_until(line, |c| c == ':').0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(pairs: Pairs) -> String {
        Vec::from_iter(pairs.iter().map(|(key, value)| format!("{key}={value}"))).join("|")
    }

    #[test]
    fn both_forms_give_their_parameters() {
        for (text, expected) in [
            ("postgres://", ""),
            (
                "postgresql://u:p%40+@h:1/d?a=b%20c&",
                "user=u|password=p@+|host=h|port=1|dbname=d|a=b c",
            ),
            ("postgres://u:a/b@h", "user=u|password=a/b|host=h"),
            ("postgres://h/d?user=a@b&ssl=true", "host=h|dbname=d|user=a@b|sslmode=require"),
            ("postgres://[::1]:1,h,[::2]", "host=::1,h,::2|port=1,,"),
            ("postgres://%2Frun%2Fpg/d", "host=/run/pg|dbname=d"),
            (
                r" host = h password='a \'b\\' user=c\ d a='' b=",
                r"host=h|password=a 'b\|user=c d|a=|b=",
            ),
        ] {
            assert_eq!(shown(address(text).unwrap()), expected);
        }
        for text in ["postgres://[::1", "postgres://h?a", "postgres://%ff", "a='b", "a=b c d=e"] {
            assert!(address(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_first_line_that_fits_has_the_password() {
        let file =
            "#h:*:*:*:no\r\n\\*:*:*:*:no\r\nh:1\r\n\\:\\:1:*:d:u:a\\:b\\\\:c\r\n*:*:*:u:any\r\n";
        assert_eq!(password(file, ["::1", "1", "d", "u"]).unwrap(), "a:b\\");
        assert_eq!(password(file, ["h", "1", "d", "u"]).unwrap(), "any");
        assert_eq!(password(file, ["#h", "1", "d", "other"]), None);
    }

    #[test]
    fn a_service_ends_where_the_next_begins() {
        let file = "[a]\nhost=h\n\n# note\n options=-c x=1\n[ab]\nport";
        assert_eq!(shown(service(file, "a").unwrap().unwrap()), "host=h|options=-c x=1");
        assert_eq!((service(file, "ab"), service(file, "b")), (Some(Err(7)), None));
    }
}
