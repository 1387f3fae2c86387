//! The bytes of a file: a header, a JSON manifest, and aligned tensors.

use std::{fs::File, io, path::Path, sync::Arc};

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use memmap2::Mmap;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Error, TensorVisitor,
    tensor::{Bind, Place, share},
};

/// The format version that this crate writes, and the newest that it reads.
pub const VERSION: u32 = 1;
/// Every tensor starts at a multiple of this many bytes: a cache line, and an AVX-512 vector.
pub const ALIGNMENT: usize = 64;
const MAGIC: [u8; 4] = *b"ECAP";

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    magic: [u8; 4],
    version: u32,
    manifest_length: u64,
    data_length: u64,
    manifest_checksum: u32,
    data_checksum: u32,
    reserved: [u8; 28],
    header_checksum: u32,
}

impl Header {
    const SIZE: usize = size_of::<Self>();

    fn checksum(&self) -> u32 {
        crc32fast::hash(&bytemuck::bytes_of(self)[..Self::SIZE - size_of::<u32>()])
    }

    fn read(bytes: &[u8]) -> Result<Self, Error> {
        if !bytes.starts_with(&MAGIC) {
            return Err(Error::NotAPack);
        }
        let found = bytes.len() as u64;
        let header: Self = bytes
            .get(..Self::SIZE)
            .map(bytemuck::pod_read_unaligned)
            .ok_or(Error::Truncated { expected: Self::SIZE as u64, found })?;
        if header.checksum() != header.header_checksum {
            return Err(Error::Damaged("its header fails its checksum"));
        }
        if header.version > VERSION {
            return Err(Error::Newer(header.version));
        }
        let body = header.manifest_length.saturating_add(header.data_length);
        let expected = body.saturating_add(Self::SIZE as u64);
        if found < expected {
            return Err(Error::Truncated { expected, found });
        }
        if found > expected {
            return Err(Error::Damaged("there are bytes after its end"));
        }
        if !header.manifest_length.is_multiple_of(ALIGNMENT as u64) {
            return Err(Error::Invalid("the data section is not aligned".into()));
        }
        Ok(header)
    }
}

/// A tree of settings and tensors that can be stored: a whole [`Pack`](crate::Pack), or a part of
/// one that a tool keeps between steps.
pub trait Document: Clone + Serialize + DeserializeOwned {
    /// Shows every tensor to `visitor`.
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error>;

    /// Checks the rules of the specification.
    fn validate(&self) -> Result<(), Error>;

    /// Maps a file into memory. Replace such a file by renaming over it, never by writing into it.
    fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("a pack must be a regular file, to be mapped").into());
        }
        // SAFETY: the map is read-only, and every bit pattern is a valid tensor element. That no
        // other program writes into the file meanwhile is this method's documented condition.
        let map = Arc::new(unsafe { Mmap::map(&file)? });
        read(Bytes::from_owner(SharedMap(map.clone())), Some(map))
    }

    /// Uses bytes in place, such as those in flash. They must be aligned to 8 bytes, and are
    /// fastest at [`ALIGNMENT`].
    fn from_static(bytes: &'static [u8]) -> Result<Self, Error> {
        read(Bytes::from_static(bytes), None)
    }

    /// Reads from a copy of `bytes`, which may have any alignment.
    fn copy_from(bytes: &[u8]) -> Result<Self, Error> {
        let words = bytemuck::try_zeroed_vec::<u64>(bytes.len().div_ceil(size_of::<u64>()));
        let mut words = words.map_err(|()| io::Error::from(io::ErrorKind::OutOfMemory))?;
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        read(share(words).slice(..bytes.len()), None)
    }

    /// Validates the document and returns the bytes of its file.
    fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.validate()?;
        let (mut placed, mut data) = (self.clone(), Place::default());
        placed.visit_tensors(&mut data)?;
        let mut manifest = serde_json::to_vec(&placed).map_err(invalid_manifest)?;
        manifest.resize(manifest.len().next_multiple_of(ALIGNMENT), b' ');
        let mut header = Header {
            magic: MAGIC,
            version: VERSION,
            manifest_length: manifest.len() as u64,
            data_length: data.0.len() as u64,
            manifest_checksum: crc32fast::hash(&manifest),
            data_checksum: crc32fast::hash(&data.0),
            ..Header::zeroed()
        };
        header.header_checksum = header.checksum();
        Ok([bytemuck::bytes_of(&header), &manifest, &data.0].concat())
    }
}

struct SharedMap(Arc<Mmap>);

impl AsRef<[u8]> for SharedMap {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn read<D: Document>(bytes: Bytes, map: Option<Arc<Mmap>>) -> Result<D, Error> {
    let header = Header::read(&bytes)?;
    if !bytes.as_ptr().addr().is_multiple_of(align_of::<u64>()) {
        return Err(Error::Misaligned);
    }
    let mut data = bytes.slice(Header::SIZE..);
    let manifest = data.split_to(header.manifest_length as usize);
    if crc32fast::hash(&manifest) != header.manifest_checksum {
        return Err(Error::Damaged("its manifest fails its checksum"));
    }
    if crc32fast::hash(&data) != header.data_checksum {
        return Err(Error::Damaged("its weights fail their checksum"));
    }
    let mut document: D = serde_json::from_slice(&manifest).map_err(invalid_manifest)?;
    document.visit_tensors(&mut Bind { data, map })?;
    document.validate()?;
    Ok(document)
}

fn invalid_manifest(error: serde_json::Error) -> Error {
    Error::Invalid(format!("manifest: {error}"))
}
