//! The command line of an mcpgen server: flags, configuration and transports.
