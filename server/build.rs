//! Builds the page for the browser, and leaves it in `OUT_DIR` as compressed assets to embed.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use brotli::enc::backward_references::BrotliEncoderMode;

const TARGET: &str = "wasm32-unknown-unknown";

/// All that the page is made from, relative to the workspace.
const SOURCES: [&str; 6] = ["Cargo.lock", "Cargo.toml", "app", "frontend", "protocol", "style"];

/// The end of the code with which wasm-bindgen defines a class.
const CLASS_END: &str = ".prototype.free;\n";

fn main() -> Result<()> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Tests get the page that users get. Optimising it takes a minute, which an edit can do without.
    println!("cargo::rerun-if-env-changed=QUICK_PAGE");
    let optimise = env::var("PROFILE")? == "release" || env::var_os("QUICK_PAGE").is_none();

    require_target()?;
    let mut files = split(&compile(&workspace, &out, optimise)?, &out.join("split"))?;
    for (name, folder) in [("page.css", "style"), ("features.css", "style/features")] {
        files.push((name.into(), concatenate(&workspace.join(folder))?));
    }

    let mut table = format!("static PAGE: &str = {:?};\n", digest(&files));
    table += "static ASSETS: &[Asset] = &[\n";
    for (name, bytes) in &files {
        table += &format!("Asset {{ name: {name:?}, ");
        for (field, bytes) in [
            ("brotli", &brotli(name, bytes, optimise)?),
            ("gzip", &gzip(bytes, optimise)?),
            ("plain", bytes),
        ] {
            let file = out.join(format!("{name}.{field}"));
            fs::write(&file, bytes)?;
            table += &format!("{field}: include_bytes!({file:?}), ");
        }
        table += "},\n";
    }
    Ok(fs::write(out.join("assets.rs"), table + "];\n")?)
}

fn digest(content: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn require_target() -> Result<()> {
    let output = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    ensure!(
        Path::new(String::from_utf8(output.stdout)?.trim()).is_dir(),
        "Atlas's page needs Rust's {TARGET} target. Run `rustup target add {TARGET}`, \
         or `make build`, which sets up a toolchain that has it."
    );
    Ok(())
}

/// Runs cargo again, in a target folder of its own, because the outer cargo has locked its one.
fn compile(workspace: &Path, out: &Path, optimise: bool) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is in no target folder")?.join("page");
    let (profile, folder) = if optimise { ("wasm", "wasm") } else { ("dev", "debug") };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(workspace)
        .args(["rustc", "--locked", "--package", "atlas-frontend", "--target", TARGET])
        .args(["--profile", profile, "--target-dir"])
        .arg(&target_dir)
        // The splitter learns from the relocations what each function refers to.
        .args(["--", "-Clink-arg=--emit-relocs"])
        .stdout(std::io::stderr());
    // These describe the native build. Without them, clippy and `cargo build` share one page.
    let outer = ["CARGO_CFG_", "CARGO_FEATURE_", "RUSTC_", "CLIPPY_"];
    for (name, _) in env::vars_os() {
        if outer.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    // So do these in the user's environment or cargo config, such as a flag for the linker.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env("CARGO_BUILD_BUILD_DIR", &target_dir);
    ensure!(cargo.status()?.success(), "The page did not compile for {TARGET}: see above.");
    Ok(target_dir.join(TARGET).join(folder).join("atlas_frontend.wasm"))
}

/// Splits the module into the first load and the features, and gives each file's name and content.
///
/// The two scripts and the features' module refer to one another by these names.
fn split(module: &Path, scratch: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let (whole, first) = (fs::read(module)?, scratch.join("first.wasm"));
    let mut options = wasm_split_cli_support::Options::new(&whole);
    (options.output_dir, options.main_out_path) = (scratch, &first);
    (options.main_module, options.link_name) = ("./page.js", "./loader.js");
    let parts = wasm_split_cli_support::transform(options).map_err(|error| anyhow!("{error:#}"))?;

    let (script, wasm) = bind(&first)?;
    let mut files = vec![
        ("page.js".into(), script),
        ("page.wasm".into(), shrink(&wasm)?),
        ("loader.js".into(), fs::read(scratch.join("loader.js"))?),
    ];
    for part in parts.split_modules {
        let name = part.strip_prefix(scratch)?.display().to_string();
        files.push((name, shrink(&fs::read(part)?)?));
    }
    Ok(files)
}

/// Gives the script that loads the module, and the module as browsers take it.
fn bind(module: &Path) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut output = wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .web(true)?
        // The features reach the first load's functions through its table.
        .keep_lld_exports(true)
        .demangle(false)
        .generate_output()?;
    ensure!(
        output.snippets().values().all(Vec::is_empty) && output.local_modules().is_empty(),
        "The page imports a JavaScript snippet, which the server does not serve."
    );
    let mut script = without_comments(output.js());
    // A library of Leptos's exports classes for streams, which the page never makes.
    let module = output.wasm_mut();
    let unused = module.exports.iter().filter(|export| export.name.contains("intounderlying"));
    for export in unused.map(walrus::Export::id).collect::<Vec<_>>() {
        module.exports.delete(export);
    }
    walrus::passes::gc::run(module);
    while let Some(start) = script.find("export class IntoUnderlying")
        && let Some((class, _)) = script[start..].split_once(CLASS_END)
    {
        script.replace_range(start..start + class.len() + CLASS_END.len(), "");
    }
    // Each import's name ends in a hash, which does not compress, and stands in both files.
    for (index, import) in module.imports.iter_mut().enumerate() {
        if import.name.rsplit_once('_').is_some_and(|(_, hash)| hash.len() == 16) {
            let short = format!("i{index}");
            script = script.replace(&import.name, &short);
            import.name = short;
        }
    }
    Ok((script.into(), module.emit_wasm()))
}

/// Writes a module again without its names, and in an order that compresses well.
///
/// `wasm-opt -Oz` on top of this saves 7% of the plain size, but under 1% of the compressed one.
fn shrink(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut config = walrus::ModuleConfig::new();
    config.generate_name_section(false).generate_producers_section(false);
    // The instances of one generic function are much alike, and their names differ only in a hash.
    config.function_order(|module, functions| {
        functions.sort_by_cached_key(|function| {
            let name = module.funcs.get(function.id()).name.as_deref().unwrap_or_default();
            let path = name.rsplit_once("17h").map_or(name, |(path, _)| path);
            (if path.contains("drop_in_place") { "" } else { path }, function.size())
        });
    });
    Ok(config.parse(wasm)?.emit_wasm())
}

/// The script or style sheet without indentation, and without the comments that begin a line.
fn without_comments(text: &str) -> String {
    let (mut kept, mut in_comment) = (String::new(), false);
    for mut line in text.lines().map(str::trim) {
        if in_comment || line.starts_with("/*") {
            in_comment = !line.contains("*/");
            line = line.split_once("*/").map_or("", |(_, rest)| rest);
        }
        if !line.is_empty() {
            kept.extend([line, "\n"]);
        }
    }
    kept
}

fn concatenate(folder: &Path) -> Result<Vec<u8>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort();
    let sheets = files.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    Ok(without_comments(&sheets.join("\n")).into())
}

fn brotli(name: &str, mut bytes: &[u8], optimise: bool) -> Result<Vec<u8>> {
    let quality = if optimise { 11 } else { 0 };
    let mut packed = Vec::new();
    let mut params = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
    // The high bits of the byte before predict code 2% better than the default, which is for text.
    if name.ends_with(".wasm") {
        params.mode = BrotliEncoderMode::BROTLI_FORCE_MSB_PRIOR;
    }
    brotli::BrotliCompress(&mut bytes, &mut packed, &params)?;
    Ok(packed)
}

fn gzip(bytes: &[u8], optimise: bool) -> Result<Vec<u8>> {
    let level = flate2::Compression::new(if optimise { 9 } else { 1 });
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
