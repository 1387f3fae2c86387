//! The root of the manifest, and the rules that tie its parts together.

use half::f16;
use serde::{Deserialize, Serialize};

use crate::{
    Document, Error, KINDS, LANES, Language, Network, Outputs, Tensor, TensorVisitor,
    error::require,
};

/// A whole captioner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pack {
    /// What results call this model.
    pub name: String,
    /// From pixels to word probabilities and the picture's DMSM vector.
    pub network: Network,
    /// From a sentence to its DMSM vector.
    pub text_tower: TextTower,
    /// From word probabilities to ranked sentences.
    pub language: Language,
}

/// The DMSM's text side: letter trigrams, a convolution over words, a maximum over the sentence,
/// tanh, and a fully connected tanh layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextTower {
    /// The letter trigrams that have weights, with `#` for a word's edge. Sorted.
    pub trigrams: Vec<String>,
    /// `[trigram][position in the window][hidden unit]`
    pub convolution: Tensor<f16>,
    /// `[hidden unit]`
    pub convolution_bias: Tensor<f32>,
    /// `[hidden unit][output]`
    pub projection: Tensor<f16>,
    /// `[output]`
    pub projection_bias: Tensor<f32>,
}

impl TextTower {
    /// How many words the convolution sees at once.
    pub const WINDOW: usize = 3;
}

impl Document for TextTower {
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        visitor.visit(&mut self.convolution)?;
        visitor.visit(&mut self.convolution_bias)?;
        visitor.visit(&mut self.projection)?;
        visitor.visit(&mut self.projection_bias)
    }

    fn validate(&self) -> Result<(), Error> {
        let (hidden, outputs) = (self.convolution_bias.len(), self.projection_bias.len());
        require!(
            [hidden, outputs].iter().all(|&width| width > 0 && width.is_multiple_of(LANES)),
            "the text tower's widths must be multiples of {LANES}"
        );
        require!(self.trigrams.is_sorted(), "the letter trigrams must be sorted");
        require!(
            hidden.checked_mul(self.trigrams.len() * Self::WINDOW) == Some(self.convolution.len())
                && hidden.checked_mul(outputs) == Some(self.projection.len()),
            "the text tower's weights do not match its widths"
        );
        Ok(())
    }
}

impl Document for Pack {
    fn visit_tensors(&mut self, visitor: &mut impl TensorVisitor) -> Result<(), Error> {
        self.network.visit_tensors(visitor)?;
        self.text_tower.visit_tensors(visitor)?;
        self.language.visit_tensors(visitor)
    }

    fn validate(&self) -> Result<(), Error> {
        require!(!self.name.contains(char::is_control), "the name holds a control character");
        self.network.validate()?;
        self.text_tower.validate()?;
        self.language.validate()?;

        let shapes = self.network.shapes()?;
        let Outputs { words, regions, embedding, kinds } = self.network.outputs;
        let [words, regions, embedding] = [words, regions, embedding].map(|value| shapes[value]);
        let detectable = self.language.vocabulary.detectable();
        require!(
            words.pixels() == 1 && words.channels == detectable && regions.channels == detectable,
            "the network scores {} words and the vocabulary has {detectable} to detect",
            words.channels
        );
        require!(
            embedding.pixels() == 1 && embedding.channels == self.text_tower.projection_bias.len(),
            "the DMSM's towers give vectors of different lengths"
        );
        require!(
            kinds
                .is_none_or(|kinds| shapes[kinds].pixels() == 1 && shapes[kinds].channels == KINDS),
            "the network must score {KINDS} kinds of picture, or none"
        );
        Ok(())
    }
}
