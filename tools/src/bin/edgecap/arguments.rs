//! The command line.

use std::path::PathBuf;

use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use edgecap::Options;
use edgecap_tools::{
    engine::{Engine, Job},
    models::{CATALOGUE, Listing, find},
};

use crate::view::View;

/// Turns a photo into a sentence, on this device.
#[derive(Parser)]
#[command(name = "edgecap", version)]
pub enum Command {
    /// Say what each photo shows
    Describe(Describe),
    /// List the words that the detector finds in a photo
    Words(Words),
    /// Say what a camera or a film shows, whenever the scene changes
    Watch(Watch),
    /// List, install and remove models
    Models {
        #[command(subcommand)]
        action: Option<Models>,
    },
    /// List the devices that --device can name, and which one auto would choose
    Devices(Job),
    /// Time each stage of a caption on this machine
    Bench(Bench),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Manual { folder: PathBuf },
}

#[derive(Args)]
pub struct Describe {
    /// Photos, folders of photos, or - for standard input, which is the default when it is piped
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Also read paths from this list, one on each line. Each is answered as it arrives
    #[arg(long, value_name = "FILE|-")]
    pub files_from: Option<PathBuf>,
    /// The paths in that list end with a zero byte, as from find -print0
    #[arg(long, requires = "files_from")]
    pub null: bool,
    /// Add up to this many other sentences, each of which says something new
    #[arg(long, value_name = "N")]
    pub alternatives: Option<usize>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub view: View,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Watch {
    /// A file or a pipe of Y4M or MJPEG, or - for standard input
    #[arg(default_value = "-")]
    pub path: PathBuf,
    /// Frames in a second [default: what Y4M states, and 25 for MJPEG]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    pub fps: Option<f64>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub view: View,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Bench {
    /// The photo to caption [default: one that is built in]
    pub photo: Option<PathBuf>,
    /// Also time each layer of the network
    #[arg(long)]
    pub layers: bool,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Output {
    /// Print each answer as one line of JSON
    #[arg(long)]
    pub json: bool,
    /// Also say it, through speech-dispatcher
    #[arg(long)]
    pub speak: bool,
    /// Caption even a picture that would be declined
    #[arg(long)]
    always: bool,
    /// Allow words such as "man" and "woman", which are guesses
    #[arg(long)]
    gendered: bool,
}

impl Output {
    pub fn options(&self, engine: &Engine) -> Options {
        Options { always: self.always, gendered: self.gendered, ..engine.options() }
    }
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate| (0.001..=1e4).contains(rate))
        .ok_or("it must be from 0.001 to 10000")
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
    pub view: View,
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
