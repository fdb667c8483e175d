//! Why a request got no reply.

use std::error::Error;
use std::io;

use hyper_util::client::legacy::Error as PoolError;
use rustls::AlertDescription as Alert;

use crate::address::origin;

/// The alerts with which a server refuses our certificate, or the lack of one.
const CERTIFICATE_ALERTS: [Alert; 8] = [
    Alert::BadCertificate,
    Alert::CertificateExpired,
    Alert::CertificateRequired,
    Alert::CertificateRevoked,
    Alert::CertificateUnknown,
    Alert::DecryptError,
    Alert::UnknownCA,
    Alert::UnsupportedCertificate,
];

/// The words of the innermost error, which says the most. They hold no path or query of a URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = innermost(error);
    match root.downcast_ref().and_then(reqwest::Error::url) {
        Some(url) => root.to_string().replace(url.as_str(), &origin(url)),
        None => root.to_string(),
    }
}

/// Whether either side refused the other's certificate.
pub fn is_certificate_failure(error: &(dyn Error + 'static)) -> bool {
    match innermost(error).downcast_ref() {
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented) => true,
        Some(rustls::Error::AlertReceived(alert)) => CERTIFICATE_ALERTS.contains(alert),
        _ => false,
    }
}

/// Whether TLS could not be agreed on, so that the server has not read the request.
pub fn is_handshake_failure(error: &(dyn Error + 'static)) -> bool {
    // In TLS 1.3 the refusal of our certificate comes after the connection seems open.
    is_certificate_failure(error)
        || (is_connect_failure(error) && innermost(error).is::<rustls::Error>())
}

/// Whether no connection could be made, so that nothing was sent.
pub fn is_connect_failure(error: &(dyn Error + 'static)) -> bool {
    find_cause(error).is_some_and(PoolError::is_connect)
}

/// The error itself, or the first of its causes, that has this type.
pub fn find_cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    std::iter::successors(Some(error), |&error| error.source()).find_map(|it| it.downcast_ref())
}

fn innermost<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => innermost(wrapped),
        None => error.source().map_or(error, innermost),
    }
}
