//! `bundle`: a server in a form that someone without Rust can use.

mod comments;
mod mcpb;
mod output;
mod secrets;
mod settings;
mod skill;

use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::{ArgGroup, Args};
use mcpgen_catalog::{Binding, Catalog, LOCK_FILE};
use mcpgen_config::Config;
use mcpgen_core::text::{is_hidden, printable};
use mcpgen_host::internal::{Failure, print};

use self::settings::Settings;
use crate::project::{CrateName, binary};
use crate::source::SourceFlags;

#[derive(Args)]
#[command(group = ArgGroup::new("output").required(true).multiple(true))]
pub(crate) struct BundleArgs {
    /// Write an MCP bundle, which Claude Desktop installs
    #[arg(long, value_name = "FILE.mcpb", group = "output")]
    out: Option<PathBuf>,
    /// Write a skill, which teaches an agent with a shell to list and call the tools
    #[arg(long, value_name = "DIR", group = "output")]
    skill: Option<PathBuf>,
    /// The bundle's name [default: the crate's, or from the API's title]
    #[arg(long, requires = "out")]
    name: Option<CrateName>,
    /// Where the server sends its calls [default: the description's server]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The settings to use in place of mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    source: SourceFlags,
}

/// What is handed over.
struct Server {
    name: String,
    /// The backend's title, as one short line.
    title: String,
    program: Program,
    settings: Settings,
    /// The settings and whatever else the program reads, by their names in one folder.
    files: Vec<(String, Vec<u8>)>,
}

struct Program {
    name: String,
    path: PathBuf,
    /// Absent if the program is `mcpgen` itself.
    crate_folder: Option<PathBuf>,
}

pub(crate) fn run(arguments: &BundleArgs) -> Result<(), Failure> {
    let BundleArgs { out, skill, .. } = arguments;
    if out.as_ref().is_some_and(|out| out.extension().is_none_or(|ending| ending != "mcpb")) {
        return Err(Failure::usage("--out must end in .mcpb, by which a client knows a bundle"));
    }
    let server = Server::read(arguments)?;
    let mut files = Vec::new();
    if let Some(folder) = skill {
        files.extend(skill::files(&server, folder)?);
    }
    if let Some(out) = out {
        files.push((out.clone(), mcpb::pack(&server)?));
    }
    output::write_all(&files)?;
    if let Some(folder) = skill {
        skill::remove_leftovers(&server, folder)?;
    }

    let platform = format!("{} on {}", env::consts::OS, env::consts::ARCH);
    let bundle = out.iter().map(|out| format!("Wrote {}, for {platform}.", out.display()));
    let skill = skill.iter().map(|folder| {
        format!("Wrote {}, which needs `{}` on the PATH.", folder.display(), server.program.name)
    });
    print(&bundle.chain(skill).collect::<Vec<_>>().join("\n"))
}

impl Server {
    fn read(arguments: &BundleArgs) -> Result<Self, Failure> {
        let (source, base_url) = (&arguments.source, arguments.base_url.as_deref());
        let config_flag = source.config_flag_or_crate(arguments.config.as_deref());
        let opened = source.open(config_flag, base_url)?;
        opened.notices.iter().for_each(|notice| eprintln!("note: {}", printable(notice)));
        if base_url.is_none() && env::var_os("MCPGEN_BASE_URL").is_some_and(|it| !it.is_empty()) {
            eprintln!("note: MCPGEN_BASE_URL is not packed; give --base-url to pack an address");
        }
        let (config, catalog) = (&opened.config, opened.catalog.as_ref());
        if catalog.is_some_and(is_mcp) && source.origin().is_some() {
            return Err(Failure::usage(
                "a lock does not say where an MCP server is; \
                 name the server under [source] in a file, and give that with --config",
            ));
        }
        if catalog.is_none_or(|it| it.operations.is_empty())
            && !opened.is_locked
            && !config.has_mounts()
        {
            return Err(Failure::failed(
                "the description has no operations, so there is nothing to serve",
            ));
        }

        let (settings, mut files) = Settings::portable(config, catalog, base_url)?;
        let (name, program) = if source.means_crate(config.folder()) {
            let program = Program::of_crate(config.folder())?;
            (program.name.clone(), program)
        } else {
            if let Some(catalog) = catalog {
                let lock = catalog.to_lock().map_err(Failure::failed)?;
                files.push((LOCK_FILE.to_owned(), lock.into()));
            }
            let path = env::current_exe().map_err(Failure::failed)?;
            (opened.name(), Program { name: "mcpgen".to_owned(), path, crate_folder: None })
        };
        let name = arguments.name.as_ref().map_or(name, |name| name.as_str().to_owned());
        let title = catalog.map(|it| plain_line(&it.title)).filter(|title| !title.is_empty());
        Ok(Self { title: title.unwrap_or_else(|| name.clone()), name, program, settings, files })
    }
}

impl Program {
    fn of_crate(folder: &Path) -> Result<Self, Failure> {
        let (name, path) = binary::find(&folder.join("Cargo.toml"))?;
        Ok(Self { name, path, crate_folder: Some(folder.to_owned()) })
    }

    /// The binary. A crate's has that crate's settings built in, so it has whatever secret they had.
    fn bytes(&self) -> Result<Vec<u8>, Failure> {
        let refuse = |cause: &str| {
            let path = self.path.display();
            Failure::failed(format!("{path} {cause}; run `cargo build --release` in the crate"))
        };
        if let Some(folder) = &self.crate_folder {
            let built_in = Config::in_folder(folder)?;
            secrets::refuse_any_in(&built_in)?;
            secrets::refuse_any_in_comments(&built_in)?;
            if !self.path.is_file() {
                return Err(refuse("is not built yet"));
            }
            if let Some(file) = binary::changed_input(folder, &self.path) {
                return Err(refuse(&format!("has an older {} built in", file.display())));
            }
            if self.path.parent().is_some_and(|folder| folder.ends_with("debug")) {
                eprintln!(
                    "note: this packs a debug build; `cargo build --release` makes a better one"
                );
            }
        }
        fs::read(&self.path).map_err(|cause| {
            Failure::failed(format!("cannot read {}: {cause}", self.path.display()))
        })
    }

    fn version(&self) -> String {
        let of_crate = |folder: &PathBuf| {
            let manifest = fs::read_to_string(folder.join("Cargo.toml")).ok()?;
            let manifest: toml::Table = toml::from_str(&manifest).ok()?;
            Some(manifest.get("package")?.get("version")?.as_str()?.to_owned())
        };
        let own = || env!("CARGO_PKG_VERSION").to_owned();
        self.crate_folder.as_ref().and_then(of_crate).unwrap_or_else(own)
    }
}

fn is_mcp(catalog: &Catalog) -> bool {
    catalog.operations.iter().any(|operation| matches!(operation.binding, Binding::Mcp(_)))
}

/// The first words of a text, with nothing that ends a quotation, or is markup or a variable.
fn plain_line(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    let is_plain = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || ".-'+#/".contains(c),
        // Many scripts have marks that are not letters.
        false => !(c.is_whitespace() || c.is_control() || is_hidden(c) || "“”„«»＂".contains(c)),
    };
    let is_word = |word: &&str| *word == "/" || word.contains(char::is_alphanumeric);
    let words = text.split(|c| !is_plain(c)).filter(is_word).filter(|word| !word.contains("--"));
    let line: String = words.collect::<Vec<_>>().join(" ").chars().take(MAX_CHARS).collect();
    line.trim_end().to_owned()
}
