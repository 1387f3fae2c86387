//! SigLIP B/16's vision tower, under its publisher's names, and the detector over its patches.

use anyhow::Result;
use edgecap_format::{
    Activation::{Gelu, Identity, Relu},
    Filter, Operator, Window,
};

use super::{
    BACKBONE, DETECTOR,
    checkpoint::ensure_fits_half,
    graph::{Graph, Layer, PICTURE, Value},
};

const LAYERS: usize = 12;
const HEADS: usize = 12;
const PATCH: usize = 16;
const EPSILON: f32 = 1e-6;
/// A cell is this many patches wide.
const CELL_PATCHES: usize = 2;

/// Adds the layers up to fc7.
pub fn fc7(graph: &mut Graph, region_cells: usize) -> Result<Value> {
    let tower = format!("{BACKBONE}vision_model");
    let mut tokens = embed(graph, &format!("{tower}.embeddings"))?;
    for layer in 0..LAYERS {
        let name = format!("{tower}.encoder.layers.{layer}");
        tokens = self_attention(graph, tokens, &name)?;
        tokens = perceptron(graph, tokens, &name, "layer_norm2")?;
    }
    tokens = graph.layer_norm(tokens, &format!("{tower}.post_layernorm"), EPSILON)?;
    let summary = pooling_head(graph, tokens, &format!("{tower}.head"))?;

    let shift = graph.layer_norm(summary, &format!("{DETECTOR}summary_norm"), EPSILON)?.id;
    let cells = graph.average_pool(tokens, CELL_PATCHES, CELL_PATCHES);
    let regions = graph.average_pool(cells, region_cells, 1);
    let fc6 = graph.conv(regions, &Layer::new(format!("{DETECTOR}fc6"), Relu), None)?;
    let joined = graph.apply(fc6, |input| Operator::Shift { input, shift });
    graph.conv(joined, &Layer::new(format!("{DETECTOR}fc7"), Relu), None)
}

fn embed(graph: &mut Graph, name: &str) -> Result<Value> {
    let layer = Layer::new(format!("{name}.patch_embedding"), Identity).stride(PATCH).padding(0);
    let patches = graph.conv(PICTURE, &layer, None)?;
    let name = format!("{name}.position_embedding.weight");
    let embedding = graph.checkpoint.floats(&name, &[None, Some(patches.channels)])?.into();
    Ok(graph.apply(patches, |input| Operator::Positions { input, embedding }))
}

fn self_attention(graph: &mut Graph, tokens: Value, layer: &str) -> Result<Value> {
    let normal = graph.layer_norm(tokens, &format!("{layer}.layer_norm1"), EPSILON)?;
    let projection = |name| Layer::new(format!("{layer}.self_attn.{name}"), Identity).dense(1);
    let [queries, keys, values] =
        ["q_proj", "k_proj", "v_proj"].map(|name| graph.conv(normal, &projection(name), None));
    let mixed = attention(graph, queries?, keys?, values?);
    graph.conv(mixed, &projection("out_proj"), Some(tokens))
}

fn attention(graph: &mut Graph, queries: Value, keys: Value, values: Value) -> Value {
    let (keys, values) = (keys.id, values.id);
    graph.apply(queries, |queries| Operator::Attention { queries, keys, values, heads: HEADS })
}

fn perceptron(graph: &mut Graph, tokens: Value, layer: &str, norm: &str) -> Result<Value> {
    let normal = graph.layer_norm(tokens, &format!("{layer}.{norm}"), EPSILON)?;
    let wide = graph.conv(normal, &Layer::new(format!("{layer}.mlp.fc1"), Gelu).dense(1), None)?;
    graph.conv(wide, &Layer::new(format!("{layer}.mlp.fc2"), Identity).dense(1), Some(tokens))
}

/// One learnt query attends to every patch. Its three projections are stored as one.
fn pooling_head(graph: &mut Graph, tokens: Value, head: &str) -> Result<Value> {
    let (checkpoint, width) = (graph.checkpoint, tokens.channels);
    let name = format!("{head}.attention.in_proj_weight");
    let weights = checkpoint.floats(&name, &[Some(3 * width), Some(width)])?;
    ensure_fits_half(&name, &weights)?;
    let biases =
        checkpoint.floats(&format!("{head}.attention.in_proj_bias"), &[Some(3 * width)])?;
    let probe = checkpoint.floats(&format!("{head}.probe"), &[Some(1), Some(1), Some(width)])?;

    let project = |row: &[f32]| row.iter().zip(&probe).map(|(a, b)| a * b).sum::<f32>();
    let rows = weights.chunks(width).zip(&biases).take(width);
    let query =
        graph.constant(tokens, &Vec::from_iter(rows.map(|(row, bias)| project(row) + bias)));
    let [keys, values] = [1, 2].map(|part| {
        let weights = &weights[part * width * width..][..width * width];
        let filter =
            Filter::new(Window::POINT, Identity, weights, &biases[part * width..][..width]);
        graph.apply(tokens, |input| Operator::Conv { input, filter, residual: None })
    });
    let mixed = attention(graph, query, keys, values);
    let out = Layer::new(format!("{head}.attention.out_proj"), Identity).dense(1);
    let pooled = graph.conv(mixed, &out, None)?;
    perceptron(graph, pooled, head, "layernorm")
}
