//! Seeing through the wrappers that training scripts put around tensors' names.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// What `DataParallel`, `DistributedDataParallel` and `torch.compile` insert.
const WRAPPERS: [&str; 2] = ["module", "_orig_mod"];

/// From the names that the converter uses to those in the file.
#[derive(Default)]
pub struct Names(BTreeMap<String, String>);

impl Names {
    pub fn new(stored: Vec<String>) -> Result<Self> {
        let mut names = BTreeMap::new();
        for name in stored {
            if let Some(other) = names.insert(unwrapped(&name), name.clone()) {
                bail!("tensors {other} and {name} have the same name but for their wrappers");
            }
        }
        Ok(Self(names))
    }

    /// Finds the network that has a tensor ending in `mark`, and moves all of it to under `root`.
    /// `chosen` says which, where there are several.
    pub fn reroot(&mut self, mark: &str, chosen: Option<&str>, root: &str) -> Result<()> {
        let prefixes = self.0.keys().filter_map(|name| name.strip_suffix(mark));
        let all =
            Vec::from_iter(prefixes.filter(|p| p.is_empty() || p.ends_with('.')).map(String::from));
        let wanted = chosen.map(|chosen| unwrapped(chosen.trim_end_matches('.')) + ".");
        let is_exact = wanted.as_ref().is_some_and(|wanted| all.contains(wanted));
        let fits = |prefix: &str, wanted: &str| match is_exact {
            true => prefix == wanted,
            false => format!("{prefix}.").starts_with(wanted),
        };
        let fitting = all.iter().filter(|prefix| wanted.as_ref().is_none_or(|w| fits(prefix, w)));
        let listed = || {
            Vec::from_iter(all.iter().map(|prefix| format!("{:?}", prefix.trim_end_matches('.'))))
                .join(", ")
        };
        let prefix = match Vec::from_iter(fitting)[..] {
            [only] => only,
            _ if all.is_empty() => bail!("tensor {mark} is missing"),
            _ => bail!("it holds networks under {}: choose one with --weights", listed()),
        };
        let moved = self.0.iter().filter_map(|(name, stored)| {
            let rest = name.strip_prefix(prefix).filter(|rest| rest.contains('.'))?;
            Some((format!("{root}{rest}"), stored.clone()))
        });
        let at_top = self.0.iter().filter(|(name, _)| !name.contains('.'));
        self.0 = moved.chain(at_top.map(|(name, stored)| (name.clone(), stored.clone()))).collect();
        Ok(())
    }

    pub fn stored(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn unwrapped(name: &str) -> String {
    Vec::from_iter(name.split('.').filter(|part| !WRAPPERS.contains(part))).join(".")
}
