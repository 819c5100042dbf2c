//! Data sets that are downloaded once into the user's cache.

use std::{
    env, fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};
use ureq::{Agent, tls::TlsConfig};

use super::{Part, fault};
use crate::{Error, Result, files::write_atomically};

/// More bytes than any of the files has, zipped or not.
const MAX_BYTES: u64 = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
const FILES: [[&str; 2]; 2] = [
    ["train-images-idx3-ubyte", "train-labels-idx1-ubyte"],
    ["t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"],
];

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// The address of the file.
    pub url: &'a str,
    /// The bytes so far.
    pub received: u64,
    /// Those of the whole file, if the server says.
    pub total: Option<u64>,
}

pub struct Remote {
    pub name: &'static str,
    address: &'static str,
    /// The SHA-256 of each of [`FILES`] once unzipped, since mirrors zip differently.
    digests: [[&'static str; 2]; 2],
}

pub const MNIST: Remote = Remote {
    name: "mnist",
    address: "https://ossci-datasets.s3.amazonaws.com/mnist",
    digests: [
        [
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        ],
        [
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ],
    ],
};

pub const FASHION: Remote = Remote {
    name: "fashion-mnist",
    address: "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
    digests: [
        [
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        ],
        [
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ],
    ],
};

impl Remote {
    /// The samples and the labels of a part, in the cache.
    pub fn fetch(&self, part: Part, progress: &dyn Fn(Download)) -> Result<[PathBuf; 2]> {
        let cache = env::var_os("ISOCORTEX_CACHE").map(PathBuf::from);
        let cache =
            cache.or_else(|| Some(dirs::cache_dir()?.join("isocortex"))).ok_or_else(|| {
                Error::new("there is no folder to keep downloads in").help("set ISOCORTEX_CACHE")
            })?;
        let folder = cache.join(self.name);
        let address = match env::var("ISOCORTEX_MIRROR") {
            Ok(mirror) => format!("{}/{}", mirror.trim_end_matches('/'), self.name),
            Err(_) => self.address.to_owned(),
        };
        let paths = FILES.map(|files| files.map(|file| folder.join(format!("{file}.gz"))));
        // Both parts come together, so that a machine which then goes offline can still test.
        let wanted = |at: usize| {
            at == part as usize || !paths[part as usize].iter().all(|path| path.exists())
        };
        for (at, file) in [(0, 0), (0, 1), (1, 0), (1, 1)]
            .into_iter()
            .filter(|&(at, _)| wanted(at))
            .collect::<Vec<_>>()
        {
            let (path, url) = (&paths[at][file], format!("{address}/{}.gz", FILES[at][file]));
            if !path.exists() {
                save(&url, self.digests[at][file], path, progress)?;
            }
        }
        Ok(paths[part as usize].clone())
    }
}

fn save(url: &str, digest: &str, path: &Path, progress: &dyn Fn(Download)) -> Result {
    let folder = path.parent().unwrap_or(path);
    let failed = |cause: String| {
        fault(url, cause).help(format_args!(
            "if you are offline, put its four `.gz` files in {}, or give `--data` a folder with them",
            folder.display()
        ))
    };
    fs::create_dir_all(folder).map_err(|error| Error::io("write", path, &error))?;
    let zipped = get(url, progress).map_err(|error| failed(format!("cannot download: {error}")))?;
    let mut bytes = Vec::new();
    let unzipped = MultiGzDecoder::new(&zipped[..]).take(MAX_BYTES).read_to_end(&mut bytes);
    let found: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    if unzipped.is_err() || found != digest {
        return Err(failed("the download is not the expected file, and was discarded".to_owned()));
    }
    write_atomically(path, |file| file.write_all(&bytes))
}

fn get(url: &str, progress: &dyn Fn(Download)) -> Result<Vec<u8>, ureq::Error> {
    // The files are public and checked, and the post-quantum provider takes minutes to compile.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build())
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE));
    let body = config.build().new_agent().get(url).call()?.into_body();
    let (total, mut bytes) = (body.content_length(), Vec::new());
    let mut body = body.into_reader().take(MAX_BYTES);
    while io::copy(&mut body.by_ref().take(1 << 16), &mut bytes)? > 0 {
        progress(Download { url, received: bytes.len() as u64, total });
    }
    Ok(bytes)
}
