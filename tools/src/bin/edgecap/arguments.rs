//! The command line.

use std::path::PathBuf;

use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use edgecap_tools::{
    engine::Engine,
    models::{CATALOGUE, Listing, find},
};

/// Turns a photo into a sentence, on this device.
#[derive(Parser)]
#[command(name = "edgecap", version)]
pub enum Command {
    /// Say what each photo shows
    Describe(Describe),
    /// List the words that the detector finds in a photo
    Words(Words),
    /// List, install and remove models
    Models {
        #[command(subcommand)]
        action: Option<Models>,
    },
    /// List the devices that --device can name
    Devices,
}

#[derive(Args)]
pub struct Describe {
    /// Photos, folders of photos, or - for standard input, which is the default when it is piped
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Print one line of JSON for each photo
    #[arg(long)]
    pub json: bool,
    /// Caption even a picture that would be declined
    #[arg(long)]
    pub always: bool,
    /// Allow words such as "man" and "woman", which are guesses
    #[arg(long)]
    pub gendered: bool,
    /// Add up to this many other sentences, each of which says something new
    #[arg(long, value_name = "N")]
    pub alternatives: Option<usize>,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Words {
    /// A photo, or - for standard input
    pub path: PathBuf,
    /// Print one line of JSON
    #[arg(long)]
    pub json: bool,
    /// List every word that the detector knows, not only those that it detects
    #[arg(long)]
    pub all: bool,
    /// Draw where the likeliest words were seen
    #[arg(long, value_name = "OUT.png")]
    pub heatmap: Option<PathBuf>,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Subcommand)]
pub enum Models {
    /// Show each model, and whether it is installed. This is the default
    List,
    /// Install a model, with its backbone from huggingface.co, or from $HF_ENDPOINT
    Get {
        #[arg(value_parser = listing())]
        name: &'static Listing,
        /// Use this copy of the backbone's model.safetensors, and not the network
        #[arg(long, value_name = "FILE|FOLDER")]
        from: Option<PathBuf>,
    },
    /// Delete an installed model, or an unfinished download
    Remove {
        #[arg(value_parser = listing())]
        name: &'static Listing,
    },
    /// Show what a model is made of
    Info {
        #[arg(value_name = "NAME|FILE")]
        model: PathBuf,
    },
    /// Check every byte of a model
    Verify {
        #[arg(value_name = "NAME|FILE")]
        model: PathBuf,
    },
}

fn listing() -> impl TypedValueParser<Value = &'static Listing> {
    PossibleValuesParser::new(CATALOGUE.iter().map(|listing| listing.name))
        .map(|name| find(name).expect("the name is from the catalogue"))
}
