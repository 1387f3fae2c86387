//! The head that tells kinds of picture apart, from the scene and from the picture's tones.

use anyhow::Result;
use edgecap_format::{
    Activation::{HardSigmoid, Identity, Relu},
    Operator,
};

use super::graph::{Graph, Layer, PICTURE, Value};

const HEAD: &str = "state_dict.kind_head.";
const TONES_STRIDE: usize = 4;

/// Adds its layers and gives their logits, if the checkpoint has one.
pub fn head(graph: &mut Graph, scene: Value) -> Result<Option<Value>> {
    if !graph.checkpoint.contents().iter().any(|(name, _)| name.starts_with(HEAD)) {
        return Ok(None);
    }
    let layer = |name: &str, activation| Layer::new(format!("{HEAD}{name}"), activation);
    let tones = layer("tones", HardSigmoid).stride(TONES_STRIDE).padding(0);
    let tones = graph.conv(PICTURE, &tones, None)?;
    let shares = graph.apply(tones, |input| Operator::Mean { input });

    let mut logits = None;
    for (judge, view) in [("by_scene", scene), ("by_tones", shares)] {
        let hidden = graph.conv(view, &layer(&format!("{judge}.hidden"), Relu), None)?;
        logits = Some(graph.conv(hidden, &layer(&format!("{judge}.logits"), Identity), logits)?);
    }
    Ok(logits)
}
