//! Views of a value's planes, and of the part of one that a task writes.

use std::{marker::PhantomData, ops::Range};

use bytemuck::{Pod, Zeroable};
use edgecap_format::{LANES, Shape};

/// One pixel of one plane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANES]);

/// The start of a thread's scratch space, which grows to hold it. Its contents are stale.
pub fn claim(scratch: &mut Vec<Block>, blocks: usize) -> &mut [Block] {
    scratch.resize(scratch.len().max(blocks), Block::zeroed());
    &mut scratch[..blocks]
}

/// A whole value, to be read.
#[derive(Clone, Copy)]
pub struct Planes<'a> {
    pub blocks: &'a [Block],
    pub shape: Shape,
}

impl<'a> Planes<'a> {
    #[inline(always)]
    pub fn plane(self, index: usize) -> &'a [Block] {
        &self.blocks[index * self.shape.pixels()..][..self.shape.pixels()]
    }

    /// The pixels of one plane that lie in `rows`.
    #[inline(always)]
    pub fn rows(self, plane: usize, rows: &Range<usize>) -> &'a [Block] {
        &self.plane(plane)[rows.start * self.shape.width..rows.end * self.shape.width]
    }
}

/// Some rows of some planes.
#[derive(Clone, Debug)]
pub struct Extent {
    pub planes: Range<usize>,
    pub rows: Range<usize>,
}

/// An [`Extent`] of a value, to be written. It is not contiguous, so it cannot be a slice.
pub struct Patch<'a> {
    /// The first pixel of the first plane.
    origin: *mut Block,
    plane_stride: usize,
    extent: Extent,
    width: usize,
    borrow: PhantomData<&'a mut [Block]>,
}

impl<'a> Patch<'a> {
    /// A patch of a value whose other patches may be written by other threads.
    ///
    /// # Safety
    /// `value` must point to a value of this shape, and nothing else may use `extent` of it while
    /// the patch lives.
    pub unsafe fn of_value(value: *mut Block, shape: Shape, extent: Extent) -> Self {
        assert!(extent.planes.end <= shape.blocks() && extent.rows.end <= shape.height);
        let first = extent.planes.start * shape.pixels() + extent.rows.start * shape.width;
        Self {
            origin: value.wrapping_add(first),
            plane_stride: shape.pixels(),
            extent,
            width: shape.width,
            borrow: PhantomData,
        }
    }

    /// A patch that is stored by itself, plane after plane.
    pub fn in_scratch(scratch: &'a mut [Block], width: usize, extent: Extent) -> Self {
        let plane_stride = extent.rows.len() * width;
        assert!(extent.planes.len() * plane_stride <= scratch.len());
        Self { origin: scratch.as_mut_ptr(), plane_stride, extent, width, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn planes(&self) -> Range<usize> {
        self.extent.planes.clone()
    }

    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.extent.rows.clone()
    }

    /// The indices of its pixels in a whole plane.
    #[inline(always)]
    pub fn pixels(&self) -> Range<usize> {
        self.extent.rows.start * self.width..self.extent.rows.end * self.width
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The patch's pixels in the plane that has this index in the whole value.
    #[inline(always)]
    pub fn plane_mut(&mut self, index: usize) -> &mut [Block] {
        assert!(self.extent.planes.contains(&index));
        let offset = (index - self.extent.planes.start) * self.plane_stride;
        let pixels = self.extent.rows.len() * self.width;
        // SAFETY: these pixels lie in the extent, which both constructors make ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.origin.add(offset), pixels) }
    }
}
