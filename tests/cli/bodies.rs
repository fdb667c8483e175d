//! From a description's body and a caller's value to the bytes that a backend gets.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// A server of one tool, `send`, whose body has this `content`.
struct Sender {
    backend: Backend,
    client: Client,
}

impl Sender {
    /// `@A!` is short for a reference to the schema `A`.
    fn new(version: &str, content: &str, schemas: &str) -> Self {
        let (backend, folder) =
            (Backend::start(|_| Reply::json("{}")), tempfile::tempdir().unwrap());
        let description = format!(
            "openapi: {version}\ncomponents: {{schemas: {{{schemas}}}}}\n\
             paths: {{/a: {{post: {{operationId: send, requestBody: {{content: {{{content}}}}}}}}}}}"
        );
        let description =
            description.replace('@', "$ref: '#/components/schemas/").replace('!', "'");
        fs::write(folder.path().join("a.yaml"), description).unwrap();
        let flags = ["serve", "--spec", "a.yaml", "--allow-writes", "--base-url", &backend.url];
        Self { client: Client::start(mcpgen(&flags).current_dir(&folder)), backend }
    }

    fn xml(version: &str, schema: &str, schemas: &str) -> Self {
        Self::new(version, &format!("application/xml: {{schema: {schema}}}"), schemas)
    }

    /// The `Content-Type` and the body, with `B` for the boundary; or the refusal.
    fn send(&mut self, body: Value) -> (String, String) {
        let result = self.client.call("send", json!({ "body": body }));
        let Some(request) = self.backend.take().pop() else {
            return ("refused".into(), error_of(&result)["message"].to_string());
        };
        let label = &request.headers["content-type"];
        let boundary = label.split_once("boundary=").map_or("\0", |(_, boundary)| boundary);
        (label.replace(boundary, "B"), request.body.replace(boundary, "B").replace("\r\n", "\n"))
    }
}

#[test]
fn xml_follows_the_hints_of_every_version() {
    let in_r = |properties: &str| format!("{{xml: {{name: r}}, properties: {{{properties}}}}}");
    #[rustfmt::skip]
    let cases = [
        // The description's order counts, and undeclared fields come last.
        (in_r("a: {}, b: {xml: {name: B}}, c: {xml: {attribute: true}}"), json!({"z": [1, 2], "c": true, "b": 1.5, "a": {"x": ""}}),
         r#"<r c="true"><a><x></x></a><B>1.5</B><z>1</z><z>2</z></r>"#),
        (in_r("a: {type: array, xml: {name: idle}, items: {}}"), json!({"a": [1, 2]}), "<r><a>1</a><a>2</a></r>"),
        (in_r("a: {type: array, xml: {wrapped: true}, items: {xml: {name: i}}}"), json!({"a": [1, 2]}), "<r><a><i>1</i><i>2</i></a></r>"),
        (in_r("a: {type: array, xml: {wrapped: true, name: w}}"), json!({"a": [1]}), "<r><w><w>1</w></w></r>"),
        (in_r("a: {xml: {prefix: p, namespace: 'urn:p'}}, b: {xml: {namespace: 'urn:d'}}, c: {xml: {attribute: true, prefix: q, namespace: 'urn:q'}}"),
         json!({"a": 1, "b": 2, "c": 3}), r#"<r xmlns:q="urn:q" q:c="3"><p:a xmlns:p="urn:p">1</p:a><b xmlns="urn:d">2</b></r>"#),
        (in_r("a: {type: string, nullable: true}, b: {type: string, nullable: true, xml: {attribute: true}}"), json!({"a": null, "b": null}),
         r#"<r><a xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"></a></r>"#),
        ("{@Tree!}".into(), json!({"twigs": [{"id": 1, "twigs": [{"id": 2}]}]}), r#"<Tree><twigs id="1"><twigs id="2"></twigs></twigs></Tree>"#),
        ("{properties: {Cut: {allOf: [{@Tree!}, {properties: {at: {}}}]}}}".into(), json!({"Cut": {"at": 2, "id": 1}}), r#"<Cut id="1"><at>2</at></Cut>"#),
        (in_r("a: {oneOf: [{@Tree!}, {type: integer}]}"), json!({"a": {"id": 1}}), r#"<r><a id="1"></a></r>"#),
    ];
    let tree =
        "Tree: {properties: {id: {xml: {attribute: true}}, twigs: {type: array, items: {@Tree!}}}}";
    for (schema, value, expected) in cases {
        assert_eq!(Sender::xml("3.0.3", &schema, tree).send(value).1, expected, "{schema}");
    }
}

#[test]
fn xml_has_the_node_types_of_3_2() {
    let schemas =
        "Note: {properties: {unit: {xml: {nodeType: attribute}}, says: {xml: {nodeType: cdata}}}},
        Bare: {xml: {nodeType: none}, properties: {a: {}}}";
    #[rustfmt::skip]
    let cases = [
        ("{@Note!}", json!({"says": "<]]>", "unit": "m"}), r#"<Note unit="m"><![CDATA[<]]]]><![CDATA[>]]></Note>"#),
        ("{xml: {name: r}, properties: {n: {@Note!}, b: {@Bare!}}}", json!({"n": {}, "b": {"a": 1}}), "<r><Note></Note><a>1</a></r>"),
        ("{xml: {name: r, nodeType: element}, @Bare!}", json!({"a": 1}), "<r><a>1</a></r>"),
        ("{xml: {name: r, nodeType: element}, @Note!}", json!({}), "<r><Note></Note></r>"),
        ("{type: array, xml: {name: r, nodeType: element}, prefixItems: [{xml: {nodeType: text}}, {xml: {name: n}}]}",
         json!(["Say ", 4]), "<r>Say <n>4</n></r>"),
    ];
    for (schema, value, expected) in cases {
        assert_eq!(Sender::xml("3.2.0", schema, schemas).send(value).1, expected, "{schema}");
    }
}

#[test]
fn no_key_or_value_becomes_markup_and_a_string_is_sent_as_it_is() {
    let mut sender =
        Sender::xml("3.1.0", "{@P!}", "P: {properties: {a: {xml: {attribute: true}}}}");
    let sent = sender.send(json!({"a": "\"<\n", "b": "</b>&\r"}));
    let expected = r#"<P a="&quot;&lt;&#10;"><b>&lt;/b&gt;&amp;&#13;</b></P>"#;
    assert_eq!(sent, ("application/xml".into(), expected.into()));
    assert_eq!(sender.send(json!("<P><b/></P>")).1, "<P><b/></P>");
    for key in ["", "1", "a b", "b><c", "b c='d'", "!--", "?xml", "a:b:c"] {
        assert_has(&sender.send(json!({ key: 1 })).1, &["cannot be a name in XML"]);
    }
    assert_has(&sender.send(json!({"b": "\u{1}"})).1, &["XML cannot carry"]);
}

#[test]
fn a_bare_file_is_the_only_part_unless_it_is_a_whole_multipart_body() {
    let content = "multipart/form-data: {schema: {type: string, format: binary}}";
    let mut sender = Sender::new("3.0.3", content, "");
    let part = "--B\nContent-Disposition: form-data; name=\"file\"; filename=\"a.txt\"\n\
                Content-Type: text/plain\n\nhi\n--B--\n";
    let label = "multipart/form-data; boundary=B";
    let file = json!({"filename": "a.txt", "content_type": "text/plain", "base64": "aGk="});
    assert_eq!(sender.send(file), (label.into(), part.into()));
    let text = json!({"filename": "a.txt", "content_type": "text/plain", "text": "hi"});
    assert_eq!(sender.send(text), (label.into(), part.into()));
    let whole = json!({"content_type": label, "base64": "aGk="});
    assert_eq!(sender.send(whole), (label.into(), "hi".into()));
}

#[test]
fn parts_go_by_position() {
    let content = "'multipart/related; type=application/json': {
        schema: {type: array, prefixItems: [{type: object}, {type: string}]},
        prefixEncoding: [{headers: {Content-ID: {schema: {const: <meta>}}}}, {contentType: text/html}],
        itemEncoding: {contentType: image/png}}";
    let mut sender = Sender::new("3.2.0", content, "");
    let files = [json!({"text": "a"}), json!({"base64": "Yg==", "filename": "b.png"})];
    let parts = "--B\nContent-Type: application/json\nContent-ID: <meta>\n\n{\"a\":1}\n\
                 --B\nContent-Type: text/html\n\n<p>\n--B\nContent-Type: image/png\n\na\n\
                 --B\nContent-Disposition: attachment; filename=\"b.png\"\nContent-Type: image/png\n\nb\n--B--\n";
    let label = "multipart/related; type=application/json; boundary=B";
    assert_eq!(
        sender.send(json!([{"a": 1}, "<p>", files[0], files[1]])),
        (label.into(), parts.into())
    );
    assert_has(&sender.send(json!([])).1, &["at least one part"]);

    let named = r#"multipart/form-data: {itemSchema: {type: string},
        itemEncoding: {headers: {Content-Disposition: {schema: {const: 'form-data; name="n"'}}}}}"#;
    let sent = Sender::new("3.2.0", named, "").send(json!(["a"])).1;
    assert_eq!(sent, "--B\nContent-Disposition: form-data; name=\"n\"\n\na\n--B--\n");
}

#[test]
fn a_json_sequence_has_a_record_for_each_item() {
    for media_type in ["application/json-seq", "application/geo+json-seq"] {
        let content = format!("{media_type}: {{itemSchema: {{type: object}}}}");
        let sent = Sender::new("3.2.0", &content, "").send(json!([{"a": 1}, {}]));
        assert_eq!(sent, (media_type.into(), "\u{1e}{\"a\":1}\n\u{1e}{}\n".into()));
    }
}

#[test]
fn json_in_a_string_is_never_sent_as_xml() {
    let mut sender = Sender::xml("3.0.3", "{xml: {name: r}, properties: {a: {}}}", "");
    let (label, body) = sender.send(json!(r#"{"a":1}"#));
    assert!(label == "refused" || body == "<r><a>1</a></r>", "{label} {body}");
}

#[test]
fn null_in_a_merge_patch_is_sent() {
    let pot = "Pot: {required: [name], properties: {name: {type: string}, kind: {enum: [a, b]}, \
               lid: {@Pot!}, tags: {type: object, additionalProperties: {type: string}}}}";
    let mut sender = Sender::new("3.1.0", "application/merge-patch+json: {schema: {@Pot!}}", pot);
    let patch = json!({"name": null, "kind": null, "lid": {"lid": null}, "tags": {"old": null}});
    assert_eq!(sender.send(patch.clone()).1, patch.to_string());
}
