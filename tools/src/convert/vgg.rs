//! VGG16 as a fully convolutional detector.

use anyhow::Result;
use edgecap_format::Activation::Relu;

use super::{
    BACKBONE,
    graph::{Graph, Layer, PICTURE, Value},
};

const STAGE_CONVOLUTIONS: [usize; 5] = [2, 2, 3, 3, 3];
pub const FC6_KERNEL: usize = 7;

/// Adds the layers up to fc7, under timm's names.
pub fn fc7(graph: &mut Graph) -> Result<Value> {
    let mut value = features(graph, BACKBONE, false)?;
    for (name, kernel) in [("fc1", FC6_KERNEL), ("fc2", 1)] {
        let layer = Layer::new(format!("{BACKBONE}pre_logits.{name}"), Relu).dense(kernel);
        value = graph.conv(value, &layer, None)?;
    }
    Ok(value)
}

/// Adds the convolutions and the pools.
pub fn features(graph: &mut Graph, prefix: &str, rounds_down: bool) -> Result<Value> {
    // The layers' numbers count the activations and the pools too.
    let (mut value, mut number) = (PICTURE, 0);
    for convolutions in STAGE_CONVOLUTIONS {
        for _ in 0..convolutions {
            value =
                graph.conv(value, &Layer::new(format!("{prefix}features.{number}"), Relu), None)?;
            number += 2;
        }
        value = graph.max_pool(value, 2, 2, rounds_down);
        number += 1;
    }
    Ok(value)
}
