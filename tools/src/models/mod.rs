//! The named models, and the folder that holds those that are installed.
//!
//! Only the heads of `base` and `paper` ship with the tool. Their backbones come from their
//! publishers, and the two are joined into a pack on this machine.

mod download;
mod publication;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
pub use download::Hub;
use edgecap::Model;
use edgecap_format::{Document, Language};
pub use publication::Publication;

use crate::convert::{self, Checkpoint};

/// A model that has a name.
pub struct Listing {
    /// What `--model` calls it.
    pub name: &'static str,
    /// What it is for.
    pub summary: &'static str,
    /// `None` for the one that is built in.
    pub parts: Option<Parts>,
}

/// What a model that must be installed is made of.
pub struct Parts {
    /// As `edgecap-convert --heads` writes them.
    pub heads: &'static [u8],
    /// Where the rest is.
    pub backbone: Publication,
}

/// Every named model.
pub static CATALOGUE: [Listing; 3] = [
    Listing { name: "tiny", summary: "MobileNetV3, for cameras and small devices", parts: None },
    Listing {
        name: "base",
        summary: "SigLIP B/16, for the best captions",
        parts: Some(Parts {
            heads: edgecap_heads::BASE,
            backbone: Publication {
                repository: "google/siglip-base-patch16-224",
                revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
                licence: "Apache-2.0",
                prefixes: &["vision_model."],
                bytes: 371_536_896,
                sha256: "dd2d0d03c37d61920f9fd3d992f6f4c65bc3b9cf5cd2cabd70d4df91956750d1",
            },
        }),
    },
    Listing {
        name: "paper",
        summary: "VGG16, as Fang et al. published it",
        parts: Some(Parts {
            heads: edgecap_heads::PAPER,
            backbone: Publication {
                repository: "timm/vgg16.tv_in1k",
                revision: "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
                licence: "BSD-3-Clause",
                prefixes: &["features.", "pre_logits."],
                bytes: 537_042_176,
                sha256: "32224b92ad50acab7eabdd1d7f149d647d9b0b04c259768b83cc2dc37a33bc12",
            },
        }),
    },
];

/// The listing of this name, if there is one.
pub fn find(name: impl AsRef<Path>) -> Option<&'static Listing> {
    CATALOGUE.iter().find(|listing| name.as_ref().as_os_str() == listing.name)
}

/// The folder of installed models. There is none for a user with no home.
pub struct Store(Option<PathBuf>);

impl Store {
    /// `$EDGECAP_MODELS`, or else a folder among the user's application data.
    pub fn of_user() -> Self {
        let chosen = std::env::var_os("EDGECAP_MODELS").filter(|path| !path.is_empty());
        let usual = || Some(dirs::data_local_dir()?.join("edgecap").join("models"));
        Self(chosen.map(PathBuf::from).or_else(usual))
    }

    /// The pack of a model that has been installed.
    pub fn installed(&self, listing: &Listing) -> Option<PathBuf> {
        self.file(listing, "ecap").ok().filter(|path| listing.parts.is_some() && path.exists())
    }

    /// The model that is used when none is named.
    pub fn default_model(&self) -> &'static Listing {
        let [tiny, base, _] = &CATALOGUE;
        if self.installed(base).is_some() { base } else { tiny }
    }

    /// Opens a named model, or else a file.
    pub fn open(&self, model: &Path) -> Result<Model> {
        let name = model.display();
        let Some(listing) = find(model) else {
            ensure!(model.exists(), "the model {name} is not a file, or tiny, base or paper");
            return Model::open(model).with_context(|| format!("cannot open the model {name}"));
        };
        match self.installed(listing) {
            Some(path) => Model::open(&path).with_context(|| {
                format!("`edgecap models get {name}` will replace {}", path.display())
            }),
            None if listing.parts.is_none() => Ok(Model::tiny()?),
            None => bail!("{name} is not installed: run `edgecap models get {name}`"),
        }
    }

    /// Whether the model opens, and is the one that this version of the tool would install.
    pub fn is_current(&self, listing: &Listing) -> bool {
        let Some(parts) = &listing.parts else { return true };
        let is_same = || {
            let installed = self.open(listing.name.as_ref())?.pack().language.to_bytes()?;
            // Both are written afresh, since stored bytes may leave out fields that have defaults.
            let shipped = Checkpoint::from_heads(parts.heads)?;
            anyhow::Ok(Language::copy_from(&shipped.bytes("language")?)?.to_bytes()? == installed)
        };
        is_same().unwrap_or(false)
    }

    /// Installs a model from a local copy of its backbone, or else from the hub. Returns its path.
    pub fn install(&self, listing: &Listing, local_copy: Option<&Path>) -> Result<PathBuf> {
        let parts = listing.parts.as_ref().context("it is built in")?;
        let (path, partial) = (self.file(listing, "ecap")?, self.file(listing, "partial")?);
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let lock = fs::File::create(self.file(listing, "lock")?);
        let lock = lock.with_context(|| format!("cannot write in {}", folder.display()))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another process is installing {}", listing.name);
        }

        let backbone = match local_copy {
            Some(copy) => parts.backbone.open(copy).with_context(|| copy.display().to_string())?,
            None => Hub::from_environment().download(&parts.backbone, &partial)?,
        };
        let pack = convert::convert(&Checkpoint::from_heads(parts.heads)?.with_backbone(backbone))?;
        convert::write_pack(&pack, &path)?;
        remove_if_there(&partial)?;
        Ok(path)
    }

    /// Deletes a model and any unfinished download of it. Returns whether there was either.
    pub fn remove(&self, listing: &Listing) -> Result<bool> {
        ensure!(listing.parts.is_some(), "{} is built in, and cannot be removed", listing.name);
        let had_pack = remove_if_there(&self.file(listing, "ecap")?)?;
        Ok(remove_if_there(&self.file(listing, "partial")?)? || had_pack)
    }

    fn file(&self, listing: &Listing, extension: &str) -> Result<PathBuf> {
        let folder = self.0.as_ref().context("there is no home folder: set EDGECAP_MODELS")?;
        Ok(folder.join(listing.name).with_extension(extension))
    }
}

fn remove_if_there(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
        result => {
            result.map(|()| true).with_context(|| format!("cannot remove {}", path.display()))
        }
    }
}
