//! VGG16 as a fully convolutional detector, under timm's names.

use anyhow::Result;
use edgecap_format::{Activation::Relu, Operator};

use super::{
    BACKBONE,
    graph::{Graph, Layer, PICTURE, Value},
};

const STAGE_CONVOLUTIONS: [usize; 5] = [2, 2, 3, 3, 3];

/// Adds the layers up to fc7.
pub fn fc7(graph: &mut Graph) -> Result<Value> {
    // The layers' numbers count the activations and the pools too.
    let (mut value, mut number) = (PICTURE, 0);
    for convolutions in STAGE_CONVOLUTIONS {
        for _ in 0..convolutions {
            let layer = Layer::new(format!("{BACKBONE}features.{number}"), Relu);
            value = graph.conv(value, &layer, None)?;
            number += 2;
        }
        value = graph.apply(value, |input| Operator::MaxPool { input, size: 2 });
        number += 1;
    }
    for name in ["fc1", "fc2"] {
        let layer = Layer::new(format!("{BACKBONE}pre_logits.{name}"), Relu).unpadded();
        value = graph.conv(value, &layer, None)?;
    }
    Ok(value)
}
