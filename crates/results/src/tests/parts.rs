//! Reading a long text in parts, and searching it.

use fastrand::Rng;

use super::*;

fn any_text(rng: &mut Rng) -> String {
    let letters = ["a", "word ", "é", "本", "😀", "\"", "\\", "\u{1}", "…", "\r\n", "\n"];
    // Some texts are one line, and some all escapes.
    let letters = &letters[rng.usize(..6)..rng.usize(6..=letters.len())];
    let length = rng.choice([3, 200, 1500, 6000]).unwrap();
    (0..rng.usize(..length)).map(|_| *rng.choice(letters).unwrap()).collect()
}

fn read_on(place: &Place) -> (&'static str, Value) {
    ("next", place.to_string().into())
}

fn in_parts(budget: usize) -> Shape<'static> {
    Shape { read_on: Some(&read_on), ..within(budget) }
}

fn place_after(part: &OutputParts) -> Option<Place> {
    Some(Place::parse(part.notes.get("next")?.as_str().unwrap()).unwrap())
}

fn text_of(pieces: &[Content]) -> String {
    pieces.iter().filter_map(Content::as_text).collect()
}

/// The result and each part after it. Each has a budget of its own, as calls in batches do.
fn parts(whole: &OutputParts, word: Option<&str>, rng: &mut Rng) -> Vec<OutputParts> {
    let (mut parts, mut place) = (Vec::new(), None);
    while parts.is_empty() || place.is_some() {
        let budget = rng.usize(1000..4000);
        let shape = Shape { word, ..in_parts(budget) };
        let part = match &place {
            None => apply(whole.clone(), &shape),
            Some(place) => apply_from(whole.clone(), &shape, place).unwrap(),
        };
        let texts = text_of(part.content()) + &text_of(&part.attachments);
        let size = length(&texts) + part.clone().into_object().map_or(0, |it| length(&it));
        assert!(size <= budget && parts.len() < 1000, "{size} of {budget}: {part:?}");
        place = place_after(&part);
        parts.push(part);
    }
    parts
}

#[test]
fn following_next_gives_a_text_back_exactly() {
    let (mut rng, mut continued) = (Rng::with_seed(5), 0);
    for _ in 0..150 {
        let pieces = (0..rng.usize(1..4)).map(|_| match rng.u8(..5) {
            0 => Content::text_resource("file:///a", any_text(&mut rng), "text/csv"),
            1 => Content::image([0], "image/png"),
            _ => Content::text(any_text(&mut rng)),
        });
        let pieces = Vec::from_iter(pieces);
        let whole = match rng.bool() {
            true => Payload::Content(pieces.clone()).into(),
            false => {
                OutputParts { attachments: pieces.clone(), ..Payload::Json("{}".into()).into() }
            }
        };
        let parts = parts(&whole, None, &mut rng);
        let read = parts.iter().map(|part| text_of(part.content()) + &text_of(&part.attachments));
        assert_eq!(String::from_iter(read), text_of(&pieces));
        continued += usize::from(parts.len() > 2);
    }
    assert!(continued > 30, "{continued}");
}

#[test]
fn following_next_gives_every_string_back_exactly() {
    let (mut rng, mut continued) = (Rng::with_seed(6), 0);
    for _ in 0..150 {
        let [a, b, c] = [(); 3].map(|()| any_text(&mut rng));
        let value = json!({ "id": "x", "a": a, "in": { "n": 1, "b": b }, "list": [{ "c": c }] });
        let parts = parts(&Output::json(&value).unwrap().into(), None, &mut rng);
        let parts =
            Vec::from_iter(parts.iter().map(|it| it.as_json().unwrap().parse::<Value>().unwrap()));
        for (pointer, path, whole) in
            [("/a", "a", a), ("/in/b", "in.b", b), ("/list/0/c", "list[0].c", c)]
        {
            let start = parts[0].pointer(pointer).unwrap().as_str().unwrap();
            let rest = Vec::from_iter(parts[1..].iter().filter_map(|part| part[path].as_str()));
            let start = if rest.is_empty() { start } else { start.strip_suffix('…').unwrap() };
            assert_eq!([start, &rest.concat()].concat(), whole);
        }
        continued += usize::from(parts.len() > 2);
    }
    assert!(continued > 50, "{continued}");
}

#[test]
fn a_change_of_the_text_is_noticed_and_one_beside_it_is_not() {
    let reply = |took: u32, end: &str| {
        let value = json!({ "took": took, "out": "x".repeat(3000), "log": "y".repeat(3000) + end });
        OutputParts::from(Output::json(&value).unwrap())
    };
    let shape = in_parts(1000);
    let place = place_after(&apply(reply(9, "a"), &shape)).unwrap();
    assert!(apply_from(reply(12_345, "a"), &shape, &place).is_ok());
    assert_eq!(apply_from(reply(9, "b"), &shape, &place), Err(Stale::Changed));
    assert!(apply_from(reply(9, "b"), &shape, &place.unchecked()).is_ok());
    assert_eq!(apply_from(Payload::Json("[]".into()).into(), &shape, &place), Err(Stale::Gone));
}

#[test]
fn a_place_that_was_made_up_does_no_harm() {
    for text in ["", "é", "s1", "s2-0.s1-0", "s1-0.s1-0", "i3", "p0--1", "p0-0.x"] {
        assert_eq!(Place::parse(text), None, "{text}");
    }
    let max = usize::MAX;
    for whole in [Output::from(Content::text("abc")), Output::json(&["abc"]).unwrap()] {
        for text in [format!("s0-{max}.i{max}"), format!("p0-{max}"), format!("p{max}-0")] {
            let part =
                apply_from(whole.clone().into(), &in_parts(1000), &Place::parse(&text).unwrap());
            assert!(!format!("{part:?}").contains("abc"));
        }
    }
}

#[test]
fn a_text_that_holds_json_can_still_be_read_whole() {
    let text = format!("{:#}", Value::from_iter(0..2000));
    let parts = parts(&Output::from(Content::text(&text)).into(), None, &mut Rng::with_seed(7));
    assert!(parts[0].as_json().unwrap().starts_with("[0,1,2,"));
    assert_eq!(String::from_iter(parts.iter().map(|part| text_of(part.content()))), text);
}

fn matching(whole: impl Into<OutputParts>, word: &str) -> (String, Value) {
    let mut found = apply(whole.into(), &Shape { word: Some(word), ..in_parts(5000) });
    (text_of(found.content()), found.notes["matches"].take())
}

#[test]
fn matches_have_their_numbers_and_context() {
    let text = Output::from(Content::text("a\nb\nc\nÉté\r\nd\nl'été\ne\nf\ng\nh\ni\nÉTÉ"));
    let wanted = "2-b\n3-c\n4:Été\n5-d\n6:l'été\n7-e\n8-f\n--\n10-h\n11-i\n12:ÉTÉ\n";
    assert_eq!(matching(text.clone(), "éTé"), (wanted.into(), json!(3)));
    assert_eq!(matching(text, "hiver"), ("No line holds this word.\n".into(), json!(0)));

    let json = Output::json(&json!([{ "kiln": "cold", "log": "a\nkiln" }, "Kiln"])).unwrap();
    assert_eq!(matching(json, "kiln").0, "result[0].log\n1-a\n2:kiln\n\nresult[1]\n1:Kiln\n");
}

#[test]
fn a_greek_word_matches_in_either_case() {
    assert_eq!(matching(Payload::Content(vec![Content::text("ΟΔΟΣ")]), "οδος").1, json!(1));
}

#[test]
fn a_long_line_is_shown_around_each_match() {
    let (far, near) = ("İ".repeat(9000), "İ".repeat(200));
    let line = Output::from(Content::text(format!("{far}kiln kiln{far}KILN{far}")));
    assert_eq!(matching(line, "kiln").0, format!("1:…{near}kiln kiln{near}…{near}KILN{near}…\n"));
}

#[test]
fn matches_that_do_not_fit_are_read_on() {
    let text = String::from_iter((1..=1500).map(|n| format!("pot {n}\n")));
    let parts =
        parts(&Output::from(Content::text(text)).into(), Some("pot"), &mut Rng::with_seed(8));
    let read = String::from_iter(parts.iter().map(|part| text_of(part.content())));
    assert!(read.starts_with(&String::from_iter((1..=1000).map(|n| format!("{n}:pot {n}\n")))));
    assert!(read.contains("Only the first 1000") && parts[0].notes["matches"] == 1500);
}
