//! The memory of a network's values, which all threads share.

use std::cell::UnsafeCell;

use edgecap_format::{Outputs, Shape, ValueId};

use crate::{
    Error,
    backend::plan::{Access, BufferPlan},
    kernels::planes::{Block, Extent, Patch, Planes},
};

pub struct Values {
    shapes: Vec<Shape>,
    plan: BufferPlan,
    buffers: Vec<Vec<UnsafeCell<Block>>>,
}

// SAFETY: the cells are reached only through `read` and `write`, whose callers rule out races.
unsafe impl Sync for Values {}

impl Values {
    pub fn new(steps: &[Access], shapes: Vec<Shape>, outputs: &Outputs) -> Result<Self, Error> {
        let sizes: Vec<_> = shapes.iter().map(|shape| shape.blocks() * shape.pixels()).collect();
        let plan = BufferPlan::new(steps, &sizes, outputs);
        let zeros = |&size: &usize| {
            let bytes = size as u64 * size_of::<Block>() as u64;
            bytemuck::try_zeroed_vec(size).map_err(|()| Error::OutOfMemory { bytes })
        };
        Ok(Self { shapes, buffers: plan.sizes.iter().map(zeros).collect::<Result<_, _>>()?, plan })
    }

    /// # Safety
    /// Nothing may write to the value's buffer while the result lives.
    pub unsafe fn read(&self, value: ValueId) -> Planes<'_> {
        let cells = self.cells(value);
        // SAFETY: a cell has the layout of its contents, and the caller rules out writers.
        let blocks = unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) };
        Planes { blocks, shape: self.shapes[value] }
    }

    /// # Safety
    /// Nothing else may use `extent` of the value's buffer while the result lives.
    pub unsafe fn write(&self, value: ValueId, extent: Extent) -> Patch<'_> {
        let start = UnsafeCell::raw_get(self.cells(value).as_ptr());
        // SAFETY: the cells hold a value of this shape, and the caller makes the extent ours.
        unsafe { Patch::of_value(start, self.shapes[value], extent) }
    }

    fn cells(&self, value: ValueId) -> &[UnsafeCell<Block>] {
        let shape = self.shapes[value];
        &self.buffers[self.plan.buffer(value)][..shape.blocks() * shape.pixels()]
    }
}
