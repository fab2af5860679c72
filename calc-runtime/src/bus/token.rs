//! The bus's token. It is a secret, so it is never in the store.

use std::io::{ErrorKind, Write};
use std::path::Path;

use calc_core::internal::{create_folder, flush, read_text};
use calc_core::{Error, ErrorCode, Project, Result};

use crate::caller::variable;
use crate::trust::private_path;

const VARIABLE: &str = "CALC_BUS_TOKEN";
const MAX_TOKEN_BYTES: usize = 4096;

/// `CALC_BUS_TOKEN`, or else this user's token for the project, which is made on first use.
pub fn bus_token(project: &Project) -> Result<String> {
    if let Some(token) = stated_token()? {
        return Ok(token);
    }
    let path = private_path("tokens", project)?;
    if !path.exists() {
        create(&path)?;
    }
    checked(&read_text(&path, MAX_TOKEN_BYTES)?.unwrap_or_default(), &path.display().to_string())
}

pub(super) fn stated_token() -> Result<Option<String>> {
    variable(VARIABLE).map(|token| checked(&token, VARIABLE)).transpose()
}

/// Refuses a token that could not be put in a header as it is.
fn checked(token: &str, origin: &str) -> Result<String> {
    let token = token.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let hint =
            "Use letters, digits and punctuation with no spaces, or remove it to get a new one.";
        return Err(Error::invalid(format!("{origin} holds no usable token"), hint));
    }
    Ok(token.to_owned())
}

/// The token as it stands in a URL.
pub(super) fn url_encoded(token: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    token.bytes().map(encode).collect()
}

fn create(path: &Path) -> Result<()> {
    let mut secret = [0_u8; 24];
    getrandom::fill(&mut secret).map_err(|cause| {
        let message = format!("the system gave no random numbers: {cause}");
        Error::new(ErrorCode::System, message, format!("Set {VARIABLE}."))
            .caused_by(cause.to_string())
    })?;
    let folder = path.with_file_name("");
    create_folder(&folder)?;
    let write = || {
        // Only its owner can read a temporary file.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        secret.iter().try_for_each(|byte| write!(file, "{byte:02x}"))?;
        flush(file.as_file())?;
        file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
    };
    match write() {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
            Err(Error::io("write", path, &cause))
        }
        _ => Ok(()),
    }
}
