//! What `replay`, `analyze` and `compare` settle before they read a file.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::config::Config;
use crate::files::{Source, StepFor};
use crate::model::Span;

/// The step that `flag` gives, or else the settings file, or else the data. The last is announced.
pub fn step(
    flag: Option<Span>,
    config: &Config,
    source: &Source,
    purpose: StepFor,
) -> Result<Span> {
    if let Some(step) = flag.or(config.step()) {
        return Ok(step);
    }
    let step = source.choose_step(purpose)?;
    source.suspend_progress(|| {
        eprintln!("Chose a step of {step} from the data; --step sets another.");
    });
    Ok(step)
}

/// Fails if one of `outputs` is one of `inputs`, under any name.
pub fn protect<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    if let Some(input) = overlap(inputs, outputs) {
        bail!("the output would overwrite {}; choose another folder for --out", input.display());
    }
    Ok(())
}

/// The first of `inputs` that is also one of `outputs`.
pub fn overlap<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = PathBuf>,
) -> Option<&'a Path> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let outputs: BTreeSet<_> = outputs.into_iter().filter_map(|path| identity(&path)).collect();
    let path = |input: &'a PathBuf| if input == "-" { Path::new("/dev/stdin") } else { input };
    inputs.into_iter().map(path).find(|input| identity(input).is_some_and(|i| outputs.contains(&i)))
}
