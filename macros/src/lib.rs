//! The macros of mcpgen-runtime.
