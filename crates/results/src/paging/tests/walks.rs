//! The law of `next`: whatever is cut on the way, following it shows every item, in order.

use fastrand::Rng;

use super::*;

/// The most that the backend puts in a page, whatever is asked.
const MAX_SIZE: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Style {
    LinkedPages,
    CountedPages,
    Offset,
    LastId,
    Token,
    TotalInHeader,
    LinkedToken,
    PaginationOpts,
}

impl Style {
    fn arguments(self) -> Value {
        typed(match self {
            Self::LinkedPages | Self::CountedPages | Self::TotalInHeader => "page# limit#",
            Self::Offset => "offset# limit#",
            Self::LastId => "starting_after limit#",
            Self::Token => "pageToken limit#",
            Self::LinkedToken => "limit#",
            Self::PaginationOpts => return json!({ "paginationOpts": { "type": "object" } }),
        })
    }

    /// A backend's reply: its body and its `Link` header.
    fn answer(self, all: &[Value], arguments: &Value) -> (Value, Option<String>) {
        let number = |place: &str| {
            let value = arguments.pointer(&format!("/{place}"))?;
            value.as_u64().map(|n| n as usize).or_else(|| value.as_str()?.parse().ok())
        };
        let size = number("limit").or(number("paginationOpts/numItems"));
        let (size, page) = (size.unwrap_or(20).min(MAX_SIZE), number("page").unwrap_or(1));
        let start = match self {
            Self::LinkedPages | Self::CountedPages | Self::TotalInHeader => (page - 1) * size,
            Self::Offset => number("offset").unwrap_or(0),
            Self::LastId => number("starting_after").map_or(0, |id| id + 1),
            Self::Token => number("pageToken").unwrap_or(0),
            Self::LinkedToken => number("_page/0/1").unwrap_or(0),
            Self::PaginationOpts => number("paginationOpts/cursor").unwrap_or(0),
        };
        let end = all.len().min(start + size);
        let (items, has_more) = (&all[start.min(end)..end], end < all.len());
        let body = match self {
            Self::LinkedPages | Self::TotalInHeader => json!(items),
            Self::LinkedToken => {
                json!({ "items": items, "nextLink": has_more.then(|| format!("?$skiptoken={end}")) })
            }
            Self::PaginationOpts => {
                json!({ "page": items, "isDone": !has_more, "continueCursor": end.to_string() })
            }
            Self::CountedPages => json!({ "items": items, "total": all.len(), "per_page": size }),
            Self::Offset => json!({ "result": { "rows": items, "total": all.len() } }),
            Self::LastId => json!({ "data": items, "has_more": has_more }),
            Self::Token => {
                json!({ "runs": items, "nextPageToken": has_more.then(|| end.to_string()) })
            }
        };
        let link = if has_more {
            format!("<?page={}>; rel=next", page + 1)
        } else {
            "<?page=1>; rel=first".into()
        };
        (body, (self == Self::LinkedPages).then_some(link))
    }
}

fn ids(result: &Value) -> Vec<u64> {
    let lists = ["/result/rows", "/result", "/items", "/data", "/runs", "/page"];
    let items = lists.into_iter().find_map(|list| result.pointer(list)?.as_array()).unwrap();
    items.iter().map(|item| item["id"].as_u64().unwrap()).collect()
}

#[test]
fn following_next_shows_every_item_once() {
    let mut rng = Rng::with_seed(4);
    let counted = [Style::LinkedPages, Style::CountedPages, Style::TotalInHeader, Style::Offset];
    let opaque = [Style::Token, Style::LinkedToken, Style::PaginationOpts];
    for style in counted.into_iter().chain([Style::LastId]).chain(opaque).cycle().take(120) {
        let longest = rng.choice([10, 100, 300, 3000]).unwrap();
        let item = |id| json!({ "id": id, "text": "x".repeat(rng.usize(..longest)) });
        let all: Vec<_> = (0..70).map(item).collect();
        let budget = rng.usize(1000..6000);
        let shape = Shape { budget: Some(budget), is_read: true, ..Shape::default() };
        let mut arguments =
            rng.choice([json!({}), json!({ "limit": 7 }), json!({ "limit": 25 })]).unwrap();
        if style == Style::PaginationOpts {
            arguments = json!({ "paginationOpts": { "numItems": 40, "cursor": null } });
        }
        let mut seen = Vec::new();
        for _ in 0..200 {
            let (body, link) = style.answer(&all, &arguments);
            let total = (style == Style::TotalInHeader).then_some(70);
            let headers = PageHeaders { total, ..PageHeaders::default() };
            let exchange = Exchange { link, headers, shape, configured: None };
            let mut result = exchange.result(&style.arguments(), &arguments, &body);
            assert!(result.to_string().chars().count() <= budget);
            let advice = result["_mcpgen"]["cut"]["advice"].as_str().unwrap_or_default();
            if advice.contains("smaller page") {
                assert!(opaque.contains(&style));
            } else {
                seen.extend(ids(&result));
            }
            arguments = result["_mcpgen"]["next"].take();
            if arguments.is_null() {
                break;
            }
        }
        assert_eq!(seen, (0..70).collect::<Vec<_>>(), "{style:?} within {budget}");
    }
}

#[test]
fn the_size_is_the_one_that_the_backend_gave() {
    let all: Vec<_> = (0..200).map(|id| json!({ "id": id, "text": "x".repeat(100) })).collect();
    let shape = Shape { budget: Some(2000), is_read: true, ..Shape::default() };
    let ask = |arguments: &Value| {
        let (body, link) = Style::LinkedPages.answer(&all, arguments);
        Exchange { link, shape, ..Exchange::default() }.result(
            &typed("page# limit#"),
            arguments,
            &body,
        )
    };
    let second = ask(&json!({ "page": 2, "limit": 100 }));
    assert_eq!(ids(&ask(&second["_mcpgen"]["next"]))[0], ids(&second).last().unwrap() + 1);
    // The last page does not show how long the others were.
    let last = ask(&json!({ "page": 4, "limit": 100 }));
    assert!(last["_mcpgen"]["cut"].is_object() && last["_mcpgen"].get("next").is_none());
}
