//! Lists the demo corpus, so that `senone demo` can embed it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { files(&path, found)? } else { found.push(path) }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=demo/data");
    let (root, mut found) = (Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("demo/data"), Vec::new());
    files(&root, &mut found)?;
    found.sort();
    let mut list = String::from("&[\n");
    for path in &found {
        list += &format!("({:?}, include_bytes!({path:?})),\n", path.strip_prefix(&root)?);
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("demo_files.rs"), list + "]")?)
}
