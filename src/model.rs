//! A loaded pack.

use std::{path::Path, sync::Arc};

use edgecap_format::{Document, Pack};

use crate::{
    Error,
    rerank::{Assessor, Weights},
    text::Lexicon,
};

/// A whole captioner's weights. It is immutable, and its clones share them.
#[derive(Clone)]
pub struct Model(Arc<Parts>);

struct Parts {
    pack: Pack,
    lexicon: Lexicon,
    reranker: Weights,
    assessor: Option<Assessor>,
}

impl Model {
    /// The built-in model.
    #[cfg(feature = "tiny")]
    pub fn tiny() -> Result<Self, Error> {
        Self::from_static(crate::include_pack!("../models/tiny.ecap"))
    }

    /// Maps an `.ecap` file into memory. While the model lives, replace that file only by renaming
    /// another over it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::ready(Pack::open(path)?)
    }

    /// Uses a pack where it lies, as in flash or from [`include_pack!`](crate::include_pack).
    pub fn from_static(bytes: &'static [u8]) -> Result<Self, Error> {
        Self::ready(Pack::from_static(bytes)?)
    }

    /// Uses a pack that is already in memory.
    pub fn from_pack(pack: Pack) -> Result<Self, Error> {
        pack.validate()?;
        Self::ready(pack)
    }

    fn ready(pack: Pack) -> Result<Self, Error> {
        let lexicon = Lexicon::new(&pack.language.vocabulary);
        let reranker = Weights::from_named(&pack.language.reranker)?;
        let assessor = pack.language.confidence.as_ref().map(Assessor::new).transpose()?;
        Ok(Self(Arc::new(Parts { pack, lexicon, reranker, assessor })))
    }

    /// The name that the pack gives itself.
    pub fn name(&self) -> &str {
        &self.0.pack.name
    }

    /// The settings and tensors.
    pub fn pack(&self) -> &Pack {
        &self.0.pack
    }

    /// The vocabulary.
    pub fn lexicon(&self) -> &Lexicon {
        &self.0.lexicon
    }

    pub(crate) fn reranker(&self) -> &Weights {
        &self.0.reranker
    }

    pub(crate) fn assessor(&self) -> Option<&Assessor> {
        self.0.assessor.as_ref()
    }
}

/// Like `include_bytes!`, with the alignment that [`Model::from_static`] needs.
#[macro_export]
macro_rules! include_pack {
    ($path:expr) => {{
        #[repr(C, align(64))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        static PACK: &Aligned<[u8]> = &Aligned(*include_bytes!($path));
        &PACK.0
    }};
}
