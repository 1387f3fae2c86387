//! MobileNetV3-Large, under timm's names, and the detector that its last layers become.

use anyhow::Result;
use edgecap_format::{
    Activation::{self, HardSigmoid, HardSwish, Identity, Relu},
    Operator,
};

use super::{
    BACKBONE, DETECTOR,
    graph::{Graph, Layer, PICTURE, Value},
};

/// Each stage's number of blocks, first stride, activation, and whether it has squeeze-and-excite.
/// The widths and kernel sizes show in the tensors.
const STAGES: [(usize, usize, Activation, bool); 6] = [
    (1, 1, Relu, false),
    (2, 2, Relu, false),
    (3, 2, Relu, true),
    (4, 2, HardSwish, false),
    (2, 1, HardSwish, true),
    (3, 2, HardSwish, true),
];

/// Adds the layers up to fc7.
pub fn fc7(graph: &mut Graph, region_cells: usize) -> Result<Value> {
    let layer = |name| Layer::new(format!("{DETECTOR}{name}"), HardSwish);
    let cells = backbone(graph)?;
    let fc6 = graph.conv(cells, &layer("fc6"), None)?;
    let regions = graph.average_pool(fc6, region_cells, 1);
    graph.conv(regions, &layer("fc7"), None)
}

/// The stem and the inverted residual blocks.
fn backbone(graph: &mut Graph) -> Result<Value> {
    let stem = Layer::new(format!("{BACKBONE}conv_stem"), HardSwish).norm(format!("{BACKBONE}bn1"));
    let mut value = graph.conv(PICTURE, &stem.stride(2), None)?;
    for (stage, (blocks, stride, activation, is_gated)) in STAGES.into_iter().enumerate() {
        for index in 0..blocks {
            let name = format!("{BACKBONE}blocks.{stage}.{index}");
            let layer = |conv, norm, activation| {
                Layer::new(format!("{name}.{conv}"), activation).norm(format!("{name}.{norm}"))
            };
            value = if stage == 0 {
                let filtered = graph.depthwise(value, &layer("conv_dw", "bn1", activation))?;
                graph.conv(filtered, &layer("conv_pw", "bn2", Identity), Some(value))?
            } else {
                // A stage's first block changes the shape, so it has no residual.
                let (stride, residual) = if index == 0 { (stride, None) } else { (1, Some(value)) };
                let expanded = graph.conv(value, &layer("conv_pw", "bn1", activation), None)?;
                let mut filtered = graph
                    .depthwise(expanded, &layer("conv_dw", "bn2", activation).stride(stride))?;
                if is_gated {
                    filtered = squeeze_and_excite(graph, filtered, &format!("{name}.se"))?;
                }
                graph.conv(filtered, &layer("conv_pwl", "bn3", Identity), residual)?
            };
        }
    }
    Ok(value)
}

fn squeeze_and_excite(graph: &mut Graph, input: Value, name: &str) -> Result<Value> {
    let mean = graph.apply(input, |input| Operator::Mean { input });
    let reduced = graph.conv(mean, &Layer::new(format!("{name}.conv_reduce"), Relu), None)?;
    let gate =
        graph.conv(reduced, &Layer::new(format!("{name}.conv_expand"), HardSigmoid), None)?;
    Ok(graph.apply(input, |input| Operator::Gate { input, gate: gate.id }))
}
