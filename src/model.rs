//! A loaded pack.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use edgecap_format::{Document, Pack};

use crate::{
    Error, Precision,
    backend::{CpuNetwork, InstructionSet},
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
    /// By precision.
    on_cpu: [OnceLock<Arc<CpuNetwork>>; 2],
    #[cfg(feature = "gpu")]
    open_gpus: crate::backend::OpenGpus,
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
        Ok(Self(Arc::new(Parts {
            pack,
            lexicon,
            reranker,
            assessor,
            on_cpu: Default::default(),
            #[cfg(feature = "gpu")]
            open_gpus: Default::default(),
        })))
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

    /// The network for this processor, whose rounded weights all captioners share.
    pub fn on_cpu(&self, precision: Precision) -> Result<Arc<CpuNetwork>, Error> {
        let kept = &self.0.on_cpu[precision as usize];
        if let Some(network) = kept.get() {
            return Ok(network.clone());
        }
        let fresh = CpuNetwork::new(&self.0.pack.network, InstructionSet::best(), precision)?;
        Ok(kept.get_or_init(|| fresh.into()).clone())
    }

    #[cfg(feature = "gpu")]
    pub(crate) fn open_gpus(&self) -> &crate::backend::OpenGpus {
        &self.0.open_gpus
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
