//! Builds the page for the browser, and leaves it in `OUT_DIR` as compressed assets to embed.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";

/// All that the page is made from, relative to the workspace.
const SOURCES: [&str; 6] = ["Cargo.lock", "Cargo.toml", "app", "frontend", "protocol", "style"];

fn main() -> Result<()> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Tests get the page that users get. Optimising it takes a minute, which an edit can do without.
    println!("cargo::rerun-if-env-changed=QUICK_PAGE");
    let release = env::var("PROFILE")? == "release" || env::var_os("QUICK_PAGE").is_none();

    require_target()?;
    let (script, wasm) = bind(&compile(&workspace, &out, release)?)?;
    let style = concatenate(&workspace.join("style"))?;

    let page = digest(&(&script, &wasm, &style));
    let mut table = format!("static PAGE: &str = {page:?};\n");
    for (constant, extension, content_type, bytes) in [
        ("SCRIPT", "js", "text/javascript; charset=utf-8", script),
        ("WASM", "wasm", "application/wasm", wasm),
        ("STYLE", "css", "text/css; charset=utf-8", style),
    ] {
        let name = format!("atlas-{}.{extension}", digest(&bytes));
        table += &format!("static {constant}: Asset = Asset {{ name: {name:?}, ");
        table += &format!("content_type: {content_type:?}, ");
        for (field, bytes) in [
            ("brotli", &brotli(&bytes, release)?),
            ("gzip", &gzip(&bytes, release)?),
            ("plain", &bytes),
        ] {
            let file = out.join(format!("{extension}.{field}"));
            fs::write(&file, bytes)?;
            table += &format!("{field}: include_bytes!({file:?}), ");
        }
        table += "};\n";
    }
    Ok(fs::write(out.join("assets.rs"), table)?)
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
fn compile(workspace: &Path, out: &Path, release: bool) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is in no target folder")?.join("page");
    let (profile, folder) = if release { ("wasm", "wasm") } else { ("dev", "debug") };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(workspace)
        .args(["build", "--locked", "--package", "atlas-frontend", "--target", TARGET])
        .args(["--profile", profile, "--target-dir"])
        .arg(&target_dir)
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

/// Gives the script that loads the module, and the module as browsers take it.
fn bind(module: &Path) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut output = wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .web(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate_output()?;
    ensure!(
        output.snippets().values().all(Vec::is_empty) && output.local_modules().is_empty(),
        "The page imports a JavaScript snippet, which the server does not serve."
    );
    Ok((output.js().into(), output.wasm_mut().emit_wasm()))
}

fn concatenate(folder: &Path) -> Result<Vec<u8>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort();
    Ok(files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.join(&b'\n'))
}

fn brotli(mut bytes: &[u8], release: bool) -> Result<Vec<u8>> {
    let quality = if release { 11 } else { 0 };
    let mut packed = Vec::new();
    let params = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
    brotli::BrotliCompress(&mut bytes, &mut packed, &params)?;
    Ok(packed)
}

fn gzip(bytes: &[u8], release: bool) -> Result<Vec<u8>> {
    let level = flate2::Compression::new(if release { 9 } else { 1 });
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
