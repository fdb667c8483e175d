//! The expected signatures are those that botocore 1.45 computes for the same requests.

use super::*;

const HOST_NAME: &str = "https://aws.example.test";

fn signer(service: &str, session_token: Option<&str>) -> Signer {
    let options = AwsOptions {
        service: service.into(),
        region: "eu-west-1".into(),
        access_key_id: "AKIDKILN".into(),
        secret_access_key: "kiln/secret+key0123456789".into(),
        session_token: session_token.map(Into::into),
    };
    Signer::new(&options, &Secrets::default()).unwrap()
}

/// `line` is a method, and what follows the host's name.
fn request(line: &str, headers: &[(&'static str, &str)], body: &[u8]) -> HttpRequest {
    let (method, target) = line.split_once(' ').unwrap();
    let url = format!("{HOST_NAME}{target}").parse().unwrap();
    let mut request = HttpRequest::new(method.parse().unwrap(), url);
    for (name, value) in headers {
        request.headers.insert(*name, HeaderValue::from_bytes(value.as_bytes()).unwrap());
    }
    request.body = Some(body.to_vec().into());
    request
}

fn sign(signer: &Signer, request: &mut HttpRequest) -> Result<String> {
    signer.sign_at(request, "2026-03-04T05:06:07Z".parse().unwrap())
}

#[test]
fn awkward_paths_and_queries_are_signed_as_botocore_signs_them() {
    for (service, line, body, sent, signature) in [
        (
            "sqs",
            "GET ",
            &b""[..],
            "/",
            "243aedf97896f9f7ac17f619725d24ff63ebf5496b2f1a59f78b8a8d7d1e5c48",
        ),
        (
            "sqs",
            "GET :443/?b=2&a=z&a=Y&a-b=1&&flag&empty=",
            b"",
            "/?b=2&a=z&a=Y&a-b=1&flag&empty=",
            "78e4776533a8e84ab27f79c1203021f13b3203b3c0ce392787b2ed9c68c30e20",
        ),
        (
            "execute-api",
            "GET /?q=a+b%2Bc%20d&k[0]=x,y:/?@*'~=&%c3%a9=100%",
            b"",
            "/?q=a%20b%2Bc%20d&k%5B0%5D=x%2Cy%3A%2F%3F%40%2A%27~%3D&%C3%A9=100%25",
            "efb98d848c9a41481ce8a1056d12821d0e533f597a35f74dc89d849056b82c0e",
        ),
        (
            "lambda",
            "POST /fn/arn%3Aaws%3Alambda/a%20b/☃/c:d@e,f/",
            b"\x00\xff",
            "/fn/arn%3Aaws%3Alambda/a%20b/%E2%98%83/c:d@e,f/",
            "25a4b2b88277d09c165bc6e9b4cde0654c570929bea15ab8457144c432ca479d",
        ),
        (
            "es",
            "DELETE //logs-*///_doc/a%2Fb",
            b"",
            "//logs-*///_doc/a%2Fb",
            "47c649287f67fb39a2c9d7200e0325b7297a2f0d6a88670cab4ff1ffbdf3ccf8",
        ),
        (
            "s3",
            "GET /bucket?list-type=2&prefix=a/b%20c&acl",
            b"",
            "/bucket?list-type=2&prefix=a%2Fb%20c&acl",
            "97a5e8a8dc0f8d6996f709c13fa8fba67054f42f6eabfe984b09c14d8cf7d62f",
        ),
    ] {
        let mut request = request(line, &[("accept", "*/*")], body);
        assert_eq!(sign(&signer(service, None), &mut request).unwrap(), signature, "{line}");
        assert_eq!(&request.url[Position::BeforePath..], sent);
    }
}

#[test]
fn a_body_a_port_and_a_session_token_are_signed_and_no_argument_stands_in_for_them() {
    let headers = [
        ("content-type", "application/x-amz-json-1.0"),
        ("x-amz-target", "AmazonSQS.SendMessage"),
        ("x-amz-date", "19990101T000000Z"),
        (CONTENT_HASH, "UNSIGNED-PAYLOAD"),
    ];
    let mut request = request("POST :8443/", &headers, r#"{"MessageBody":"Grüße ☃"}"#.as_bytes());
    sign(&signer("sqs", Some("to/ken+==")), &mut request).unwrap();
    assert_eq!(
        request.headers[AUTHORIZATION],
        "AWS4-HMAC-SHA256 Credential=AKIDKILN/20260304/eu-west-1/sqs/aws4_request, SignedHeaders=\
         content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token;x-amz-target, \
         Signature=1d02ac2d86dc649453f778902fc8e99d0524be9fc54ad6117ade221fbc34b90e"
    );
    assert_eq!(request.headers["x-amz-date"], "20260304T050607Z");
    assert_eq!(request.headers[SESSION_TOKEN], "to/ken+==");
}

#[test]
fn an_object_of_s3_keeps_its_slashes_and_is_escaped_once() {
    let note = ("x-amz-meta-note", " two   words\there ");
    let headers = [("content-type", "text/plain;  charset=utf-8"), note];
    let mut put = request("PUT /bucket//a%20b/c+d=e(1)!/%e2%98%83%7E/", &headers, b"hello\r\n");
    let signer = signer("s3", Some("token"));
    let signature = sign(&signer, &mut put).unwrap();
    assert_eq!(signature, "9c50e2eec366722c2d38b0b310e9880855a31a034e2dc12cfc622f198ad1badf");
    assert_eq!(put.url.path(), "/bucket//a%20b/c%2Bd%3De%281%29%21/%E2%98%83~/");
    assert_eq!(put.headers[note.0], note.1);

    let error = sign(&signer, &mut request("PUT /a", &[(note.0, "é")], b"")).unwrap_err();
    assert!(error.message().contains("must be ASCII"), "{error}");
}
