//! How a convolution's results are shared out between threads.

use super::{GROUP_SIZE, MAX_GROUP_SIZE};
use crate::backend::gpu::{
    Abilities, Matrices,
    kernel::{Kernel, wgsl},
};

/// A workgroup cannot be cut into pieces, and must not hold up a slow GPU. In multiply-adds.
pub const MAX_GROUP_WORK: usize = 1 << 25;
/// A row has eight sums, and about as much again goes to the weights and the inputs.
const ROW_REGISTERS: usize = 16;
/// Over all slices. With more, adding up the slices takes longer than they save.
const MAX_FOLDED_ROWS: usize = 32;
const MAX_OCTET_LANES: usize = 8;

/// A convolution as a matrix product.
#[derive(Clone, Copy)]
pub struct Product {
    pub pixels: usize,
    /// Of output channels.
    pub octets: usize,
    pub taps: usize,
    /// Of input channels.
    pub tap_quads: usize,
}

impl Product {
    pub fn multiply_adds(self) -> f64 {
        self.pixels as f64 * (8 * self.octets) as f64 * self.depth() as f64
    }

    fn depth(self) -> usize {
        self.taps * 4 * self.tap_quads
    }

    fn tiles(self, pixels: usize, octets: usize) -> usize {
        self.pixels.div_ceil(pixels) * self.octets.div_ceil(octets)
    }
}

/// The constants of `kernels/wgsl/product.wgsl`.
#[derive(Clone, Copy)]
pub struct Tile {
    rows: usize,
    octet_lanes: usize,
    pixel_lanes: usize,
    slices: usize,
}

impl Tile {
    /// The most rows that still leave enough threads, since each row shares the weights' loads.
    pub fn choose(product: Product, Abilities { threads, registers, .. }: Abilities) -> Self {
        let most_slices = power_of_two_within(product.tap_quads / 2).min(GROUP_SIZE / 2);
        let suits = |&rows: &usize| {
            let slices = most_slices.min(MAX_FOLDED_ROWS / rows);
            rows <= product.pixels.min(registers / ROW_REGISTERS)
                && product.tiles(rows, 1) * slices >= threads
        };
        let rows = [8, 4, 2].into_iter().find(suits).unwrap_or(1);
        let to_fill = threads.div_ceil(product.tiles(rows, 1));
        let to_be_brief = (rows * 8 * product.depth()).div_ceil(MAX_GROUP_WORK / GROUP_SIZE);
        let slices = to_fill.max(to_be_brief).next_power_of_two().min(most_slices);

        let lanes = GROUP_SIZE / slices;
        let octet_lanes = product.octets.isolate_lowest_one().min(MAX_OCTET_LANES).min(lanes);
        let pixel_lanes =
            (lanes / octet_lanes).min(product.pixels.div_ceil(rows).next_power_of_two());
        Self { rows, octet_lanes, pixel_lanes, slices }
    }

    /// One whose workgroups each take every pixel, if there are few enough.
    pub fn over_all_pixels(product: Product) -> Option<Self> {
        const ROWS: usize = 5;
        let pixel_lanes = product.pixels.div_ceil(ROWS).next_power_of_two();
        let slices = (MAX_GROUP_SIZE / pixel_lanes).min(power_of_two_within(product.tap_quads));
        let rows = product.pixels.div_ceil(pixel_lanes);
        let is_brief = 8 * product.depth() <= MAX_GROUP_WORK / product.pixels;
        (slices > 0 && is_brief).then_some(Self { rows, octet_lanes: 1, pixel_lanes, slices })
    }

    /// Made shorter and wider, until so many pixels fill nearly whole tiles.
    pub fn within(mut self, pixels: usize) -> Self {
        while self.pixel_lanes > 1 && pixels.next_multiple_of(self.pixels()) > pixels + pixels / 8 {
            self.pixel_lanes /= 2;
            self.octet_lanes = (2 * self.octet_lanes).min(2 * MAX_OCTET_LANES);
        }
        self
    }

    pub fn pixels(self) -> usize {
        self.rows * self.pixel_lanes
    }

    pub fn group_size(self) -> usize {
        self.octet_lanes * self.pixel_lanes * self.slices
    }

    pub fn groups(self, product: Product) -> usize {
        product.tiles(self.pixels(), self.octet_lanes)
    }

    pub fn shape(self, kernel: Kernel) -> Kernel {
        kernel
            .with_size("ROWS", self.rows)
            .with_size("OCTET_LANES", self.octet_lanes)
            .with_size("PIXEL_LANES", self.pixel_lanes)
    }
}

/// The constants of `kernels/wgsl/matrix_conv.wgsl`.
#[derive(Clone, Copy)]
pub struct MatrixTile {
    kind: Matrices,
    rows: usize,
    columns: usize,
    down: usize,
    across: usize,
    slices: usize,
    steps: usize,
}

impl MatrixTile {
    /// The largest that leaves a workgroup for each of the GPU's cores. They run from eight matrices
    /// by eight down to two by two, which makes up its threads with slices.
    pub fn choose(product: Product, kind: Matrices, threads: usize) -> Self {
        let [larger @ .., smallest] = [
            Self { kind, rows: 4, columns: 2, down: 2, across: 4, slices: 1, steps: 2 },
            Self { kind, rows: 2, columns: 2, down: 4, across: 2, slices: 1, steps: 2 },
            Self { kind, rows: 2, columns: 2, down: 2, across: 2, slices: 1, steps: 4 },
            Self { kind, rows: 2, columns: 2, down: 1, across: 1, slices: 4, steps: 2 },
        ];
        let suits = |tile: &Self| {
            tile.groups(product) >= threads / MAX_GROUP_SIZE && tile.octets() <= product.octets
        };
        larger.into_iter().find(suits).unwrap_or(smallest)
    }

    fn octets(self) -> usize {
        self.columns * self.across * self.kind.side / 8
    }

    pub fn group_size(self) -> usize {
        self.down * self.across * self.slices * self.kind.subgroup_size
    }

    pub fn groups(self, product: Product) -> usize {
        product.tiles(self.rows * self.down * self.kind.side, self.octets())
    }

    pub fn kernel(self) -> Kernel {
        Kernel::new("matrix_conv", &wgsl!("residual", "matrix_conv"))
            .with_matrices(self.kind)
            .with_size("ROWS", self.rows)
            .with_size("COLUMNS", self.columns)
            .with_size("DOWN", self.down)
            .with_size("ACROSS", self.across)
            .with_size("SLICES", self.slices)
            .with_size("STEPS", self.steps)
    }
}

/// The largest that is no more than `limit`, or else one.
fn power_of_two_within(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}
