//! Fetching the needed tensors of a published file, by ranges, so that it can stop and carry on.
//!
//! What is fetched is itself a safetensors file: a new header, and the tensors one after another.
//! So its length alone says how far a download has come.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    ops::Range,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use safetensors::tensor::{Metadata, TensorInfo};
use ureq::{
    Agent,
    http::StatusCode,
    tls::{RootCerts, TlsConfig},
};

use super::Publication;
use crate::{convert::Safetensors, report::byte_progress};

/// A request is cut off after this long and made again from there, which also ends a stalled one.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_FRUITLESS_REQUESTS: usize = 3;
const MAX_HEADER_BYTES: u64 = 1 << 24;
const LENGTH_BYTES: u64 = size_of::<u64>() as u64;

/// huggingface.co, or a mirror of it.
pub struct Hub {
    endpoint: String,
    agent: Agent,
}

impl Hub {
    /// The one that `HF_ENDPOINT` names, as for Hugging Face's own clients.
    pub fn from_environment() -> Self {
        let endpoint = std::env::var("HF_ENDPOINT").ok().filter(|text| !text.trim().is_empty());
        Self::new(endpoint.as_deref().unwrap_or("https://huggingface.co"))
    }

    /// Uses the environment's proxies, and the system's certificates.
    pub fn new(endpoint: &str) -> Self {
        #[allow(
            deprecated,
            reason = "public files that are checked by hash need no lasting secrecy"
        )]
        let ciphers = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(ciphers.into());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("edgecap/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(PATIENCE / 2))
            .timeout_recv_response(Some(PATIENCE * 5))
            .timeout_recv_body(Some(PATIENCE));
        Self {
            endpoint: endpoint.trim().trim_end_matches('/').into(),
            agent: config.build().into(),
        }
    }

    /// Completes the file at `path`, and checks it. If the check fails, the file is deleted.
    pub fn download(&self, source: &Publication, path: &Path) -> Result<Safetensors> {
        let Publication { repository, revision, .. } = source;
        let url =
            format!("{}/{repository}/resolve/{revision}/{}", self.endpoint, Publication::FILE);
        self.complete(&url, source, path)
            .with_context(|| format!("cannot download {repository}"))?;
        source.open(path).context("the download was discarded").inspect_err(|_| {
            // If this fails too, the next download finds the same fault and tries again.
            let _ = fs::remove_file(path);
        })
    }

    fn complete(&self, url: &str, source: &Publication, path: &Path) -> Result<()> {
        let (header, ranges) = self.plan(url, source)?;
        let cannot_write = || format!("cannot write {}", path.display());
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut file = file.with_context(cannot_write)?;
        let mut done = resume(&mut file, &header, source.bytes).with_context(cannot_write)?;

        let bar = byte_progress(source.repository, source.bytes).with_position(done);
        for range in ranges {
            let skipped = done.min(range.end - range.start);
            done -= skipped;
            self.copy(url, range.start + skipped..range.end, &mut file, &bar)?;
        }
        Ok(())
    }

    /// The header of the file to be made, and where its data lies in the published one.
    fn plan(&self, url: &str, source: &Publication) -> Result<(Vec<u8>, Vec<Range<u64>>)> {
        const NOT_TENSORS: &str = "the server did not send a safetensors file";
        let (mut length, mut json) = ([0; LENGTH_BYTES as usize], Vec::new());
        self.copy(url, 0..LENGTH_BYTES, &mut &mut length[..], &ProgressBar::hidden())?;
        let length = u64::from_le_bytes(length);
        ensure!(length <= MAX_HEADER_BYTES, NOT_TENSORS);
        let data_start = LENGTH_BYTES + length;
        self.copy(url, LENGTH_BYTES..data_start, &mut json, &ProgressBar::hidden())?;
        let table: Metadata = serde_json::from_slice(&json).context(NOT_TENSORS)?;

        let (mut tensors, mut ranges, mut size) = (Vec::new(), Vec::<Range<u64>>::new(), 0);
        for (name, info) in source.needed(&table) {
            let (start, end) = info.data_offsets;
            tensors.push((
                name,
                TensorInfo { data_offsets: (size, size + end - start), ..info.clone() },
            ));
            size += end - start;
            let [start, end] = [start, end].map(|at| data_start.saturating_add(at as u64));
            let joined = ranges.pop_if(|last| last.end == start);
            ranges.push(joined.map_or(start, |last| last.start)..end);
        }
        ensure!(size as u64 == source.bytes, "the server's file has other tensors than it should");
        let json = serde_json::to_vec(&Metadata::new(None, tensors)?)?;
        Ok(([&(json.len() as u64).to_le_bytes(), &json[..]].concat(), ranges))
    }

    /// Asks again for the rest whenever a connection breaks, for as long as that brings anything.
    fn copy(
        &self,
        url: &str,
        mut range: Range<u64>,
        output: &mut impl Write,
        bar: &ProgressBar,
    ) -> Result<()> {
        let (mut buffer, mut fruitless) = (vec![0; 1 << 16], 0);
        while !range.is_empty() {
            let mut body = self.request(url, &range)?.take(range.end - range.start);
            fruitless += 1;
            while let Ok(count @ 1..) = body.read(&mut buffer) {
                output.write_all(&buffer[..count]).context("cannot save it")?;
                range.start += count as u64;
                bar.inc(count as u64);
                fruitless = 0;
            }
            ensure!(
                fruitless < MAX_FRUITLESS_REQUESTS,
                "the connection keeps breaking; the same command will carry on from here"
            );
        }
        Ok(())
    }

    fn request(&self, url: &str, range: &Range<u64>) -> Result<impl Read + use<>> {
        let request = self.agent.get(url);
        let response =
            request.header("Range", format!("bytes={}-{}", range.start, range.end - 1)).call()?;
        ensure!(
            response.status() == StatusCode::PARTIAL_CONTENT,
            "the server does not send parts of files: fetch {} yourself, and pass it with --from",
            Publication::FILE
        );
        Ok(response.into_body().into_reader())
    }
}

/// Leaves `file` at its end, holding `header` and the data that it already had for that header.
/// Returns how much data that is.
fn resume(file: &mut File, header: &[u8], most: u64) -> io::Result<u64> {
    let mut found = Vec::new();
    Read::by_ref(file).take(header.len() as u64).read_to_end(&mut found)?;
    let data = file.seek(io::SeekFrom::End(0))?.saturating_sub(header.len() as u64);
    if found == header && data <= most {
        return Ok(data);
    }
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(header).map(|()| 0)
}
