//! Flat arrays that live in a pack's bytes, or in memory until they are written to one.

use std::{fmt, marker::PhantomData, ops::Deref, sync::Arc};

use bytemuck::Pod;
use bytes::Bytes;
use half::f16;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use crate::{ALIGNMENT, Error, error::require};

/// A number type that a [`Tensor`] can hold.
pub trait Element: Pod + Send + Sync {
    /// The type's name in the manifest.
    const NAME: &'static str;

    /// False for NaN and the infinities.
    fn is_finite(self) -> bool;
}

macro_rules! elements {
    ($($type:ident => $is_finite:expr),+) => {$(
        impl Element for $type {
            const NAME: &'static str = stringify!($type);

            fn is_finite(self) -> bool {
                $is_finite(self)
            }
        }
    )+};
}
elements!(
    f16 => f16::is_finite, f32 => f32::is_finite,
    i16 => |_| true, u16 => |_| true, u32 => |_| true, u64 => |_| true
);

/// An immutable array that derefs to a slice. Clones share the bytes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tensor<T> {
    #[serde(rename = "type")]
    type_name: String,
    offset: usize,
    length: usize,
    #[serde(skip)]
    bytes: Bytes,
    /// The file that the bytes lie in, if they do.
    #[serde(skip)]
    map: Option<Arc<Mmap>>,
    #[serde(skip)]
    element: PhantomData<T>,
}

impl<T> Tensor<T> {
    /// Lets the system take back the memory of a mapped tensor that will not be read again soon.
    /// Reading it still works, from the file.
    pub fn page_out(&self) {
        #[cfg(unix)]
        if let Some(map) = self.map.as_ref().filter(|_| !self.bytes.is_empty()) {
            let (start, advice) = (self.bytes.as_ptr().addr(), memmap2::UncheckedAdvice::DontNeed);
            // SAFETY: the map is shared and read-only, so its pages come back as they were. This
            // is only advice, and nothing is lost if it fails.
            let _ = unsafe {
                map.unchecked_advise_range(advice, start - map.as_ptr().addr(), self.bytes.len())
            };
        }
    }
}

impl<T: Element> Deref for Tensor<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // An empty `Bytes` keeps no address, so it may not be aligned for `T`.
        if self.bytes.is_empty() { &[] } else { bytemuck::cast_slice(&self.bytes) }
    }
}

impl<T: Element> From<Vec<T>> for Tensor<T> {
    fn from(values: Vec<T>) -> Self {
        Self {
            type_name: T::NAME.into(),
            offset: 0,
            length: values.len(),
            bytes: share(values),
            map: None,
            element: PhantomData,
        }
    }
}

impl<T: Element> FromIterator<T> for Tensor<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}; {}]", self.type_name, self.length)
    }
}

/// Turns a vector into shared bytes that keep its alignment.
pub(crate) fn share<T: Element>(values: Vec<T>) -> Bytes {
    struct Owner<T>(Vec<T>);
    impl<T: Pod> AsRef<[u8]> for Owner<T> {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }
    Bytes::from_owner(Owner(values))
}

/// Something done to every tensor of a [`Document`](crate::Document).
pub trait TensorVisitor {
    /// Called once for each tensor.
    fn visit<T: Element>(&mut self, tensor: &mut Tensor<T>) -> Result<(), Error>;
}

/// Points freshly parsed tensors at their bytes in the data section.
pub(crate) struct Bind {
    pub data: Bytes,
    pub map: Option<Arc<Mmap>>,
}

impl TensorVisitor for Bind {
    fn visit<T: Element>(&mut self, tensor: &mut Tensor<T>) -> Result<(), Error> {
        let Tensor { offset, length, .. } = *tensor;
        require!(tensor.type_name == T::NAME, "the tensor at {offset} must hold {}", T::NAME);
        require!(offset.is_multiple_of(ALIGNMENT), "the tensor at {offset} is not aligned");
        let end = length.saturating_mul(size_of::<T>()).saturating_add(offset);
        require!(end <= self.data.len(), "the tensor at {offset} runs past the end of the data");
        (tensor.bytes, tensor.map) = (self.data.slice(offset..end), self.map.clone());
        Ok(())
    }
}

/// Builds the data section, and records in each tensor where it went.
#[derive(Default)]
pub(crate) struct Place(pub Vec<u8>);

impl TensorVisitor for Place {
    fn visit<T: Element>(&mut self, tensor: &mut Tensor<T>) -> Result<(), Error> {
        require!(tensor.iter().all(|value| value.is_finite()), "a tensor holds NaN or infinity");
        tensor.offset = self.0.len();
        self.0.extend_from_slice(&tensor.bytes);
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        Ok(())
    }
}
