//! The sizes that a kernel is told when it runs.

use bytemuck::{Pod, Zeroable};

use super::layout::Layout;

/// The uniform of `kernels/wgsl/common.wgsl`. Each kernel reads the fields that it needs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parameters {
    /// What turns the photo's bytes into value 0.
    pub scale: [f32; 4],
    pub shift: [f32; 4],
    /// Width, then height.
    pub input_size: [u32; 2],
    pub size: [u32; 2],
    pub input_quads: u32,
    pub quads: u32,
    /// The quad in the input's buffer from which on it is always zero.
    pub zeros: u32,
    pub stride: u32,
    pub padding: u32,
    /// The inputs that a filter has rows for at each tap.
    pub tap_quads: u32,
    /// The output quads that this dispatch computes. A large filter takes several.
    pub first_quad: u32,
    pub filter_quads: u32,
    /// The tiles in a band of Winograd's, which are the pixels in each of its planes.
    pub plane_pixels: u32,
    /// The band's place among all tiles.
    pub first_tile: u32,
    /// Where the keys and the values start in a pixel.
    pub key_quad: u32,
    pub value_quad: u32,
    /// The quads in a pixel of the value that holds the queries.
    pub query_quads: u32,
    pub epsilon: f32,
    /// A long dispatch is run in pieces.
    pub first_group: u32,
    pub unused: u32,
}

impl Parameters {
    /// Where `first_group` lies in the uniform.
    pub const FIRST_GROUP: u64 = std::mem::offset_of!(Self, first_group) as u64;

    pub fn new(input: Layout, output: Layout) -> Self {
        let size = |layout: Layout| [layout.shape.width as u32, layout.shape.height as u32];
        Self {
            input_size: size(input),
            size: size(output),
            input_quads: input.quads() as u32,
            quads: output.quads() as u32,
            filter_quads: output.quads() as u32,
            stride: 1,
            plane_pixels: u32::MAX,
            ..Self::zeroed()
        }
    }
}
