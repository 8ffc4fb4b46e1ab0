//! Downloading into the cache. A file appears there whole and checked, or not at all.

use std::{
    fs::{self, File},
    io::{self, Read},
    sync::Arc,
    time::Duration,
};

use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};
use ureq::{
    Agent,
    tls::{Certificate, RootCerts, TlsConfig},
};

use crate::{DataError, Download, Problem, dataset::hex, write_atomically};

/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(30);
/// More than any of the files holds, compressed or not.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Transfer {
    /// The file's name.
    pub file: &'static str,
    /// The bytes received so far.
    pub received: u64,
    /// The file's size, if the server gave it.
    pub total: Option<u64>,
}

impl Download {
    /// Downloads each file that is absent from the cache or fails its checksum, trying the mirrors
    /// in turn.
    pub fn fetch(&self, mut progress: impl FnMut(Transfer)) -> Result<(), DataError> {
        self.fetch_within(PATIENCE, &mut progress)
    }

    fn fetch_within(
        &self,
        patience: Duration,
        progress: &mut dyn FnMut(Transfer),
    ) -> Result<(), DataError> {
        fs::create_dir_all(&self.folder)
            .map_err(|error| Problem::Unwritable(error).of(self.folder.display()))?;
        'files: for &(file, digest) in &self.files {
            let path = self.folder.join(file);
            if File::open(&path).and_then(|cached| self.verify(cached, digest)).is_ok() {
                continue;
            }
            let mut causes = Vec::new();
            for mirror in &self.mirrors {
                let url = format!("{}/{file}", mirror.trim_end_matches('/'));
                let body = download(&url, patience, |received, total| {
                    progress(Transfer { file, received, total })
                });
                match body.and_then(|body| self.verify(&body[..], digest).map(|()| body)) {
                    Ok(body) => {
                        write_atomically(&path, |file| file.write_all(&body))?;
                        continue 'files;
                    }
                    Err(error) => causes.push(format!("{url}: {error}")),
                }
            }
            return Err(self.failure(causes.join("; ")));
        }
        Ok(())
    }

    fn verify<'a>(&self, file: impl Read + 'a, digest: &str) -> io::Result<()> {
        let content: Box<dyn Read + 'a> =
            if self.digests_content { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let mut bytes = Vec::new();
        content.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        if hex(&Sha256::digest(bytes)) == digest {
            Ok(())
        } else {
            Err(io::Error::other("wrong checksum"))
        }
    }
}

fn download(
    url: &str,
    patience: Duration,
    mut progress: impl FnMut(u64, Option<u64>),
) -> io::Result<Vec<u8>> {
    #[allow(
        deprecated,
        reason = "ring lacks only post-quantum key exchange, and the files are public"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let agent: Agent = Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(roots()?)
                .unversioned_rustls_crypto_provider(crypto)
                .build(),
        )
        .timeout_resolve(Some(patience))
        .timeout_connect(Some(patience))
        .timeout_per_read(Some(patience))
        .timeout_recv_body(Some(Duration::from_secs(6 * 3600)))
        .build()
        .into();
    let body = agent.get(url).call().map_err(ureq::Error::into_io)?.into_body();
    let total = body.content_length();

    let (mut reader, mut bytes) = (body.into_reader().take(MAX_FILE_BYTES), Vec::new());
    while reader.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
        progress(bytes.len() as u64, total);
    }
    Ok(bytes)
}

/// The authorities that `SSL_CERT_FILE` and `SSL_CERT_DIR` name, as a company's proxy needs, or
/// else the usual public ones.
fn roots() -> io::Result<RootCerts> {
    if ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().all(|name| std::env::var_os(name).is_none()) {
        return Ok(RootCerts::WebPki);
    }
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        return Err(io::Error::other("SSL_CERT_FILE and SSL_CERT_DIR name no certificate"));
    }
    Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into())
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader, Write},
        net::TcpListener,
        thread,
    };

    use super::*;

    const SHA_256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    /// A loopback server whose behaviour is chosen by the first part of the path.
    fn serve() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let request: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let mode = request[0].split('/').nth(1).unwrap();
                let (status, body) = match mode {
                    "good" => (200, "abc"),
                    "corrupt" => (200, "abd"),
                    "absent" => (404, "no!"),
                    _ => (200, "a"),
                };
                write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: 3\r\n\r\n{body}").unwrap();
                if mode == "stalls" {
                    stalled.push(stream);
                }
            }
        });
        url
    }

    fn data_set(folder: &tempfile::TempDir, modes: &[&str]) -> Download {
        let url = serve();
        Download {
            name: "letters",
            mirrors: modes.iter().map(|mode| format!("{url}/{mode}/")).collect(),
            files: vec![("abc.txt", SHA_256_OF_ABC)],
            digests_content: false,
            folder: folder.path().to_owned(),
        }
    }

    #[test]
    fn a_failed_download_leaves_nothing_and_says_what_to_put_where() {
        for (mode, cause) in [
            ("absent", "404"),
            ("corrupt", "checksum"),
            ("truncates", "disconnected"),
            ("stalls", "timeout"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let error = data_set(&folder, &[mode])
                .fetch_within(Duration::from_secs(1), &mut |_| {})
                .unwrap_err()
                .to_string();
            assert!(error.contains(cause), "{error}");
            assert!(
                error.contains(&format!("Put abc.txt in {}", folder.path().display())),
                "{error}"
            );
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        }
    }

    #[test]
    fn a_later_mirror_replaces_a_damaged_file_and_is_then_not_needed() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("abc.txt"), "ab").unwrap();
        let mut last = None;
        data_set(&folder, &["absent", "corrupt", "good"])
            .fetch(|transfer| last = Some((transfer.received, transfer.total)))
            .unwrap();
        assert_eq!(last, Some((3, Some(3))));
        assert_eq!(fs::read(folder.path().join("abc.txt")).unwrap(), b"abc");
        data_set(&folder, &["absent"]).fetch(|_| panic!("nothing is downloaded twice")).unwrap();
    }
}
