//! An MCP bundle: a zip file with a manifest, the program and its settings.

use std::env::consts::{EXE_SUFFIX, OS};
use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use mcpgen_config::CONFIG_FILE;
use mcpgen_host::internal::Failure;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use serde_json::{Map, Value, json};

use super::Server;
use super::settings::Settings;

/// The first day that a zip file can name. A fixed time makes the same input give the same bytes.
const YEAR_1980: i64 = 315_532_800;

pub(super) fn pack(server: &Server) -> Result<Vec<u8>, Failure> {
    let program = format!("server/{}{EXE_SUFFIX}", server.program.name);
    let manifest = format!("{:#}\n", manifest(server, &program)?);
    let binary = server.program.bytes()?;
    let mut entries = vec![
        ("manifest.json", manifest.as_bytes(), 0o644),
        (program.as_str(), binary.as_slice(), 0o755),
        ("LICENSE-mcpgen", include_bytes!("../../LICENSE").as_slice(), 0o644),
    ];
    entries.extend(server.files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..], 0o644)));
    zip(&entries).map_err(|cause| Failure::failed(format!("cannot pack the bundle: {cause}")))
}

fn manifest(server: &Server, program: &str) -> Result<Value, Failure> {
    let platform = match OS {
        "linux" => "linux",
        "macos" => "darwin",
        "windows" => "win32",
        other => return Err(Failure::failed(format!("no client installs bundles on {other}"))),
    };
    let questions = questions(&server.settings);
    let answer = |name: &String| (name.clone(), Value::from(format!("${{user_config.{name}}}")));
    Ok(json!({
        "manifest_version": "0.3",
        "name": server.name,
        "version": server.program.version(),
        "description": format!("Tools for {}.", server.title),
        "author": { "name": server.name },
        "server": {
            "type": "binary",
            "entry_point": program,
            "mcp_config": {
                "command": format!("${{__dirname}}/{program}"),
                // An empty address means standard input, whatever the settings say.
                "args": ["serve", "--config", format!("${{__dirname}}/{CONFIG_FILE}"), "--http="],
                "env": Map::from_iter(questions.keys().map(answer)),
            },
        },
        "tools_generated": true,
        "compatibility": { "platforms": [platform] },
        "user_config": questions,
    }))
}

/// What the client asks its user, by the variable that gets the answer.
fn questions(settings: &Settings) -> Map<String, Value> {
    let mut questions = Map::new();
    for (name, &is_needed) in &settings.variables {
        let (title, description) = match name.as_str() {
            "MCPGEN_TOKEN" => ("Token", "Your credential for the backend, if it needs one.".into()),
            name => (name, format!("The value that the server reads as {name}.")),
        };
        let mut question = json!({
            "type": "string", "title": title, "description": description,
            "sensitive": true, "required": is_needed,
        });
        if !is_needed {
            // Without a default, a client passes on the placeholder itself.
            question["default"] = "".into();
        }
        questions.insert(name.clone(), question);
    }
    if settings.lacks_base_url {
        let question = json!({
            "type": "string", "title": "Address", "required": true,
            "description": "Where the backend is, such as https://api.example.com.",
        });
        questions.insert("MCPGEN_BASE_URL".to_owned(), question);
    }
    // The variable would beat a file that forbids writes.
    if settings.allow_writes != Some(false) {
        let question = json!({
            "type": "boolean", "title": "Allow writes",
            "description": "Offer the tools that create, change or delete data.",
            "default": settings.allow_writes.unwrap_or_default(),
        });
        questions.insert("MCPGEN_ALLOW_WRITES".to_owned(), question);
    }
    questions
}

/// Each entry is a name, its bytes and its Unix permissions.
fn zip(entries: &[(&str, &[u8], u32)]) -> Result<Vec<u8>, rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for &(name, bytes, permissions) in entries {
        let file = archive.new_file(name).compression_method(CompressionMethod::DEFLATE);
        let file = file.last_modified(UtcDateTime::from_unix(YEAR_1980));
        let (mut entry, checksum) = file.unix_permissions(0o100_000 | permissions).start()?;
        let mut writer = checksum.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        writer.write_all(bytes)?;
        let (encoder, descriptor) = writer.finish()?;
        encoder.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()
}
