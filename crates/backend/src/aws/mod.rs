//! AWS's Signature Version 4. `reqsign` computes it, from the keys that it is handed: none of its
//! ways to find keys is used, so nothing here reads a file or asks a host.

mod ring_provider;
#[cfg(test)]
mod tests;

use mcpgen_core::secrets::{REDACTED, Secrets};
use mcpgen_core::{Error, ErrorCode, Result, SetupError};
use mcpgen_net::COMPONENT;
use percent_encoding::{percent_decode_str, percent_encode};
use reqsign_aws_core::signing::{SigV4SigningOptions, sign_request_parts};
use reqsign_aws_core::{Credential, PercentEncodingMode};
use reqsign_core::hash::hex_sha256;
use reqsign_core::time::Timestamp;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use url::{Position, Url};

use self::ring_provider::Ring;
use crate::options::AwsOptions;
use crate::transport::HttpRequest;

const CONTENT_HASH: &str = "x-amz-content-sha256";
const SESSION_TOKEN: &str = "x-amz-security-token";

/// Descriptions of AWS's services declare these as parameters of every operation.
const SIGNATURE_HEADERS: [&str; 7] = [
    CONTENT_HASH,
    SESSION_TOKEN,
    "x-amz-algorithm",
    "x-amz-credential",
    "x-amz-date",
    "x-amz-signature",
    "x-amz-signedheaders",
];

/// These sign a path as it stands, since `a//b` and `a/b` are two objects.
const LIKE_S3: [&str; 4] = ["s3", "s3-object-lambda", "s3-outposts", "s3express"];

pub(crate) struct Signer {
    service: String,
    region: String,
    credential: Credential,
}

pub(crate) fn is_part_of_signature(header: &str) -> bool {
    SIGNATURE_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(header))
}

impl Signer {
    pub(crate) fn new(options: &AwsOptions, secrets: &Secrets) -> Result<Self, SetupError> {
        let AwsOptions { service, region, access_key_id, secret_access_key, session_token } =
            options;
        let is_name = |c: char| c.is_ascii_graphic() && !"/,=".contains(c);
        let names = [("service", service), ("region", region), ("access_key_id", access_key_id)];
        let keys = [("secret_access_key", secret_access_key)].into_iter();
        let mut keys = keys.chain(session_token.iter().map(|token| ("session_token", token)));
        keys.clone().for_each(|(_, key)| secrets.add(key));
        let faulty = (names.into_iter().find(|(_, it)| it.is_empty() || !it.chars().all(is_name)))
            .or(keys.find(|(_, it)| it.is_empty() || !it.chars().all(|c| c.is_ascii_graphic())));
        if let Some((key, _)) = faulty {
            return Err(SetupError::new(format!(
                "`aws.{key}` is empty or holds a character that does not belong; copy it again"
            )));
        }
        let AwsOptions { service, region, access_key_id, secret_access_key, session_token } =
            options.clone();
        let credential =
            Credential { access_key_id, secret_access_key, session_token, expires_in: None };
        Ok(Self { service, region, credential })
    }

    /// Signs a request that is otherwise complete, and gives the signature.
    pub(crate) fn sign(&self, request: &mut HttpRequest) -> Result<String> {
        self.sign_at(request, Timestamp::now())
    }

    /// Puts marks where the signature would go.
    pub(crate) fn sign_hidden(&self, request: &mut HttpRequest) {
        let Self { service, region, credential } = self;
        let scope = format!("{}/DATE/{region}/{service}/aws4_request", credential.access_key_id);
        let text = format!("AWS4-HMAC-SHA256 Credential={scope}, Signature={REDACTED}");
        request.headers.extend(HeaderValue::try_from(text).map(|value| (AUTHORIZATION, value)));
        if credential.session_token.is_some() {
            request.headers.insert(SESSION_TOKEN, HeaderValue::from_static(REDACTED));
        }
    }

    fn sign_at(&self, request: &mut HttpRequest, now: Timestamp) -> Result<String> {
        let is_s3 = LIKE_S3.contains(&self.service.as_str());
        respell(&mut request.url, is_s3);
        for name in SIGNATURE_HEADERS {
            request.headers.remove(name);
        }
        let hash = hex_sha256(&Ring, request.body.as_deref().unwrap_or_default());
        let hash = HeaderValue::try_from(hash.map_err(Error::internal)?);
        request.headers.insert(CONTENT_HASH, hash.map_err(Error::internal)?);

        let (mut head, ()) = http::Request::new(()).into_parts();
        head.method = request.method.clone();
        head.uri = signed_address(&request.url, is_s3).parse().map_err(|_| {
            let message = "The request's URL is too long. Shorten the arguments and call again.";
            Error::new(ErrorCode::TooLarge, message)
        })?;
        head.headers = signed_headers(&request.headers)?;
        let options = SigV4SigningOptions {
            service: &self.service,
            region: &self.region,
            percent_encoding_mode: match is_s3 {
                true => PercentEncodingMode::Single,
                false => PercentEncodingMode::Double,
            },
            uses_s3_express_session_token: false,
        };
        sign_request_parts(&Ring, &mut head, &self.credential, None, now, options)
            .map_err(|cause| Error::internal(format!("The request cannot be signed: {cause}.")))?;

        let header = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let signature = header.and_then(|it| it.rsplit('=').next()).unwrap_or_default().to_owned();
        for (name, value) in &head.headers {
            if name == AUTHORIZATION || is_part_of_signature(name.as_str()) {
                request.headers.insert(name, value.clone());
            }
        }
        Ok(signature)
    }
}

/// Spells the address the one way in which it is signed, so that no server can read another in it.
fn respell(url: &mut Url, is_s3: bool) {
    let respelt = |text: &str| {
        percent_encode(&Vec::from_iter(percent_decode_str(text)), COMPONENT).to_string()
    };
    if is_s3 {
        url.set_path(&Vec::from_iter(url.path().split('/').map(respelt)).join("/"));
    }
    let query = url.query().unwrap_or_default().replace('+', "%20");
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    let pairs = pairs.map(|pair| Vec::from_iter(pair.splitn(2, '=').map(respelt)).join("="));
    let query = Vec::from_iter(pairs).join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
}

/// Services other than S3 take no notice of a path's empty steps.
fn signed_address(url: &Url, is_s3: bool) -> String {
    let mut path = url.path().to_owned();
    while !is_s3 && path.contains("//") {
        path = path.replace("//", "/");
    }
    let (host, query) = (Position::BeforeHost..Position::BeforePath, Position::AfterPath);
    format!("{}://{}{path}{}", url.scheme(), &url[host], &url[query..Position::AfterQuery])
}

/// Only those that AWS insists on, since a proxy may change others. Runs of spaces count as one.
fn signed_headers(headers: &HeaderMap) -> Result<HeaderMap> {
    let mut signed = HeaderMap::new();
    for (name, value) in headers {
        if name != CONTENT_TYPE && name != HOST && !name.as_str().starts_with("x-amz-") {
            continue;
        }
        let text = value.to_str().map_err(|_| {
            Error::invalid_argument(name.as_str(), "must be ASCII, since AWS signs it")
        })?;
        let text = Vec::from_iter(text.split_ascii_whitespace()).join(" ");
        signed.insert(name, text.try_into().map_err(Error::internal)?);
    }
    Ok(signed)
}
