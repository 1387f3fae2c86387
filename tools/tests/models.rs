//! `edgecap models`, against a made-up hub on this machine, and against the real one.

#[path = "../../tests/common/mod.rs"]
mod common;
mod programs;

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    sync::{Arc, Mutex},
};

use edgecap_tools::models::{Hub, Publication};
use programs::{CAT, COFFEE, Run, command};
use serde_json::json;
use sha2::{Digest, Sha256};

const TENSOR_BYTES: usize = 4000;
/// In the file's order. Those of the tower are needed, and they do not lie together.
const TENSORS: [&str; 4] = ["text.a", "tower.z", "text.b", "tower.a"];

fn tensor(index: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(index as u64);
    (0..TENSOR_BYTES).map(|_| rng.u8(..)).collect()
}

fn published_file() -> Vec<u8> {
    let entry = |(index, name): (usize, &str)| {
        let offsets = [index * TENSOR_BYTES, (index + 1) * TENSOR_BYTES];
        (name.into(), json!({"dtype": "F32", "shape": [1000], "data_offsets": offsets}))
    };
    let header =
        serde_json::to_vec(&serde_json::Map::from_iter(TENSORS.into_iter().enumerate().map(entry)))
            .unwrap();
    [(header.len() as u64).to_le_bytes().into(), header, (0..4).flat_map(tensor).collect()].concat()
}

fn publication() -> Publication {
    let hashed =
        [b"tower.a F32 [1000]\n", &tensor(3)[..], b"tower.z F32 [1000]\n", &tensor(1)].concat();
    let sha256: String = Sha256::digest(hashed).iter().map(|byte| format!("{byte:02x}")).collect();
    Publication {
        repository: "owner/name",
        revision: "abc",
        licence: "MIT",
        prefixes: &["tower."],
        bytes: 2 * TENSOR_BYTES as u64,
        sha256: sha256.leak(),
    }
}

struct Server {
    file: Vec<u8>,
    /// It hangs up after this many bytes of one answer.
    most_in_an_answer: usize,
    /// And sends no more than this in all.
    budget: usize,
    has_ranges: bool,
    sent: usize,
    request_lines: Vec<String>,
}

/// Like the real hub, it sends the client on to another address for the bytes.
fn serve() -> (String, Arc<Mutex<Server>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (file, most_in_an_answer, budget) = (published_file(), usize::MAX, usize::MAX);
    let state = Server {
        file,
        most_in_an_answer,
        budget,
        has_ranges: true,
        sent: 0,
        request_lines: Vec::new(),
    };
    let state = Arc::new(Mutex::new(state));
    let shared = state.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let answer = shared.lock().unwrap().answer(&lines);
            // The client may have gone, once it has seen the status.
            let _ = stream.write_all(&answer);
        }
    });
    (address, state)
}

impl Server {
    fn answer(&mut self, request: &[String]) -> Vec<u8> {
        let head = |status: &str, length| {
            format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n")
                .into_bytes()
        };
        self.request_lines.push(request[0].clone());
        match request[0].split(' ').nth(1).unwrap() {
            "/owner/name/resolve/abc/model.safetensors" => {
                return head("302 Found\r\nLocation: /blob", 0);
            }
            "/blob" if self.has_ranges => {}
            "/blob" => return [head("200 OK", self.file.len()), self.file.clone()].concat(),
            _ => return head("404 Not Found", 0),
        }
        let range = request.iter().find_map(|line| line.strip_prefix("range: bytes=")).unwrap();
        let (first, last) = range.split_once('-').unwrap();
        let body = &self.file[first.parse().unwrap()..=last.parse().unwrap()];
        let count = body.len().min(self.most_in_an_answer).min(self.budget - self.sent);
        self.sent += count;
        [&head("206 Partial Content", body.len()), &body[..count]].concat()
    }
}

fn download(address: &str, path: &Path) -> Result<(), String> {
    let file =
        Hub::new(address).download(&publication(), path).map_err(|error| format!("{error:#}"))?;
    assert_eq!(file.table().tensors().len(), 2);
    assert_eq!(file.bytes(file.table().info("tower.z").unwrap()), tensor(1));
    Ok(())
}

#[test]
fn a_download_takes_only_what_it_needs_and_carries_on_from_any_byte() {
    let header = published_file().len() - 4 * TENSOR_BYTES;
    for stop in [0, 1, 2500, TENSOR_BYTES, TENSOR_BYTES + 1, 2 * TENSOR_BYTES - 1] {
        let ((address, server), folder) = (serve(), tempfile::tempdir().unwrap());
        let path = folder.path().join("partial");
        server.lock().unwrap().most_in_an_answer = 1700;
        server.lock().unwrap().budget = header + stop;
        assert!(download(&address, &path).unwrap_err().contains("will carry on"));
        server.lock().unwrap().budget = usize::MAX;
        download(&format!("{address}/"), &path).unwrap();
        assert_eq!(server.lock().unwrap().sent, 2 * header + 2 * TENSOR_BYTES);
    }
}

#[test]
fn wrong_bytes_are_discarded_wherever_they_come_from() {
    let ((address, server), folder) = (serve(), tempfile::tempdir().unwrap());
    let path = folder.path().join("partial");
    *server.lock().unwrap().file.last_mut().unwrap() ^= 1;
    assert!(download(&address, &path).unwrap_err().contains("SHA-256"));
    assert!(!path.exists());

    server.lock().unwrap().file = b"<html>Sign in to use this network</html>".into();
    assert!(download(&address, &path).unwrap_err().contains("did not send a safetensors file"));
    server.lock().unwrap().has_ranges = false;
    assert!(download(&address, &path).unwrap_err().contains("--from"));

    fs::write(&path, vec![9; 5000]).unwrap();
    download(&serve().0, &path).unwrap();
}

#[test]
fn a_local_copy_is_held_to_the_same_hash() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut bytes) = (folder.path().join("model.safetensors"), published_file());
    fs::write(&path, &bytes).unwrap();
    assert!(publication().open(folder.path()).is_ok() && publication().open(&path).is_ok());
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&path, &bytes).unwrap();
    assert!(publication().open(&path).is_err_and(|error| error.to_string().contains("SHA-256")));
}

fn edgecap(store: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
    let mut command = command(store, arguments);
    Run::of(command.env("EDGECAP_MODELS", store).envs(variables.iter().copied()))
}

#[test]
fn a_failed_get_names_its_cause_and_installs_nothing() {
    let ((address, server), store) = (serve(), tempfile::tempdir().unwrap());
    let run = |arguments: &[&str], variables: &[_]| edgecap(store.path(), arguments, variables);
    let get = ["models", "get", "base"];
    run(&get, &[("HF_ENDPOINT", &address), ("NO_PROXY", "*")]).assert_fails_saying("404");
    // The one server is the hub and then the proxy, which is asked for a whole URL.
    let proxied =
        [("HF_ENDPOINT", &*address), ("ALL_PROXY", &address), ("NO_PROXY", ""), ("no_proxy", "")];
    run(&get, &proxied).assert_fails_saying("404");
    let requests = server.lock().unwrap().request_lines.clone();
    assert!(
        requests[0].starts_with("GET /google/siglip-base-patch16-224/resolve/7fd15f06"),
        "{requests:?}"
    );
    assert!(requests[1].starts_with(&format!("GET {address}/google/")), "{requests:?}");

    fs::write(store.path().join("other.safetensors"), published_file()).unwrap();
    run(&["models", "get", "base", "--from", "other.safetensors"], &[])
        .assert_fails_saying("not those of google/");
    run(&["models", "get", "base", "--from", CAT], &[])
        .assert_fails_saying("not a whole safetensors file");
    run(&["describe", "--model", "base", CAT], &[]).assert_fails_saying("edgecap models get base");
    run(&["models", "remove", "tiny"], &[]).assert_fails_saying("built in");
    assert_eq!(run(&["models", "remove", "../base"], &[]).code, 2);
    assert!(run(&["models"], &[]).out.contains("built in (default)"));
    assert!(!store.path().join("base.ecap").exists());
}

#[test]
fn the_published_backbones_make_models_that_see_the_samples() {
    if std::env::var_os("EDGECAP_TEST_DOWNLOADS").is_none() {
        return common::skip("base and paper", "set EDGECAP_TEST_DOWNLOADS to fetch 0.9 GB");
    }
    let store = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| edgecap(store.path(), arguments, &[]);
    let default_model = || run(&["describe", "--json", CAT]).lines()[0]["model"].clone();
    for (name, regions, default) in [("paper", "12×12", "tiny"), ("base", "4×4", "base")] {
        run(&["models", "get", name]).succeeded();
        assert!(run(&["models", "get", name]).out.contains("already installed"));
        assert!(run(&["models", "info", name]).out.contains(regions));
        assert_eq!(default_model(), default);
        let lines = run(&["describe", "--json", "--model", name, CAT, COFFEE]).lines();
        for (line, word) in lines.iter().zip(["cat", "cup"]) {
            assert!(
                line["caption"].as_str().unwrap().split(' ').any(|said| said == word),
                "{line}"
            );
        }
    }

    run(&["models", "verify", "base"]).succeeded();
    fs::File::options()
        .write(true)
        .open(store.path().join("base.ecap"))
        .unwrap()
        .set_len(1 << 20)
        .unwrap();
    run(&["models", "verify", "base"]).assert_fails_saying("truncated");
    run(&["describe", CAT]).assert_fails_saying("edgecap models get base");
    run(&["models", "remove", "base"]).succeeded();
    assert_eq!(default_model(), "tiny");
}
