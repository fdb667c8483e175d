//! Descriptions in, catalogs out.
