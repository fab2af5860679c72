//! A connection URL, read as libpq reads it. Nothing here shows its password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Tls, Verify};
use crate::{Error, Result};

/// Parameters that hosted services add for other clients, and libpq's that change nothing here:
/// text is always sent as UTF-8, and neither Kerberos nor compression is used.
const IGNORED: [&str; 10] = [
    "pgbouncer",
    "supa",
    "client_encoding",
    "fallback_application_name",
    "gssdelegation",
    "gssencmode",
    "gsslib",
    "krbsrvname",
    "sslcompression",
    "sslsni",
];
/// Where the system's packages put the server's socket, for a URL that names no host.
const SOCKET_FOLDER: &str = if cfg!(target_os = "linux") { "/var/run/postgresql" } else { "/tmp" };
/// How long a silently dropped connection can go unnoticed.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: Tls,
}

pub(super) fn unusable(cause: impl fmt::Display) -> Error {
    let hint = "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, \
                with any @ in the password as %40.";
    Error::invalid(format!("the database URL cannot be used: {cause}"), hint)
}

/// How a URL is shown in messages, or why it cannot be used. It connects to nothing.
pub fn shown_address(url: &str) -> Result<String> {
    Address::parse(url).map(|address| address.to_string())
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(unusable("it does not start with postgres://"));
        } else if url.matches('@').count() > 1 {
            // The rest of the password would be taken for the host, and shown.
            return Err(unusable("it has more than one @"));
        }
        let (user, rest) = url.split_at(url.find('@').unwrap_or(0));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut tls, mut mode, mut passed_on) = (Tls::default(), None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let path = || Some(PathBuf::from(&*percent_decode_str(value).decode_utf8_lossy()));
            match name {
                "sslmode" => mode = Some(value),
                "ssl" if value == "true" => mode = Some("require"),
                "sslrootcert" => tls.roots = path(),
                "sslcert" => tls.certificate = path(),
                "sslkey" => tls.key = path(),
                "keepalives_count" => passed_on.push(format!("keepalives_retries={value}")),
                "target_session_attrs" => {
                    let wanted = match value {
                        "primary" => "read-write",
                        "standby" => "read-only",
                        "prefer-standby" => "any",
                        other => other,
                    };
                    passed_on.push(format!("{name}={wanted}"));
                }
                // Nothing older is ever used.
                "ssl_min_protocol_version" if ["TLSv1", "TLSv1.1", "TLSv1.2"].contains(&value) => {}
                _ if IGNORED.contains(&name) => {}
                _ => passed_on.push(parameter.to_owned()),
            }
        }
        let (before, after) =
            place.split_at(place.find("//").filter(|_| user.is_empty()).map_or(1, |at| at + 2));
        let mut place = place.to_owned();
        // The driver would take a port with no host for a host with an empty name.
        if let Some(rest) = after.strip_prefix(':') {
            let (port, database) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            passed_on.push(format!("port={port}"));
            place = format!("{before}{database}");
        }
        let config = format!("{user}{place}?{}", passed_on.join("&")).parse::<Config>();
        let mut config = config.map_err(|cause| unusable(super::link::describe(&cause)))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host_path(SOCKET_FOLDER);
        }
        let has_system_roots = tls.roots.take_if(|roots| roots.as_os_str() == "system").is_some();
        let by_default = if tls.roots.is_some() { Verify::Issuer } else { Verify::Nothing };
        let (mode, verify) = match mode {
            None | Some("verify-full") if has_system_roots => (SslMode::Require, Verify::Name),
            _ if has_system_roots => {
                return Err(unusable("sslrootcert=system needs sslmode=verify-full"));
            }
            Some("disable") => (SslMode::Disable, Verify::Nothing),
            None | Some("allow" | "prefer") => (SslMode::Prefer, by_default),
            Some("require") => (SslMode::Require, by_default),
            Some("verify-ca") if tls.roots.is_none() => {
                return Err(unusable("sslmode=verify-ca needs sslrootcert=FILE"));
            }
            Some("verify-ca") => (SslMode::Require, Verify::Issuer),
            Some("verify-full") => (SslMode::Require, Verify::Name),
            Some(_) => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(unusable(format!("sslmode must be {modes}")));
            }
        };
        tls.verify = verify;
        let is_socket = config.get_hostaddrs().is_empty()
            && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        config.ssl_mode(if is_socket { SslMode::Disable } else { mode });
        if config.get_application_name().is_none() {
            config.application_name("calc");
        }
        config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
        Ok(Self { config, tls })
    }
}

/// The host, the port and the database.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.config.get_hosts().first(), self.config.get_hostaddrs().first()) {
            (Some(Host::Tcp(name)), _) => write!(formatter, "{name}")?,
            (Some(Host::Unix(path)), _) => write!(formatter, "{}", path.display())?,
            (None, address) => address.iter().try_for_each(|ip| write!(formatter, "{ip}"))?,
        }
        write!(formatter, ":{}", self.config.get_ports().first().unwrap_or(&5432))?;
        self.config.get_dbname().iter().try_for_each(|name| write!(formatter, "/{name}"))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::{Address, SOCKET_FOLDER};

    #[test]
    fn a_url_with_no_host_means_the_local_socket() {
        for (url, rest) in [
            ("postgres:///calc", "5432/calc"),
            ("postgresql://", "5432"),
            ("postgres://:5433/calc", "5433/calc"),
            ("postgres://ann@:5433", "5433"),
            ("postgres://ann@/calc?port=5434", "5434/calc"),
        ] {
            assert_eq!(Address::parse(url).unwrap().to_string(), format!("{SOCKET_FOLDER}:{rest}"));
        }
    }

    #[test]
    fn a_password_is_never_shown() {
        for (url, is_usable) in [
            ("postgres://ann:hunter2@db:6543/work?sslmode=require&pgbouncer=true", true),
            ("postgresql://ann:hun?ter/2#@db/work", true),
            ("postgres://db/work?user=ann&password=hunter2", true),
            ("postgres://ann:x@hunter2@db/work", false),
            ("postgres://ann:hunter2/work", false),
            ("postgres://ann:hunter2@db/work?sslmode=hunter2", false),
            ("postgres://ann:hunter2@db/work?colour=red", false),
            ("postgres://ann:hunter2@/work", true),
            ("mysql://ann:hunter2@db/work", false),
            ("host=db password=hunter2", false),
        ] {
            let parsed = Address::parse(url);
            assert_eq!(parsed.is_ok(), is_usable, "{url}");
            assert!(!format!("{parsed:?}").contains("hun"), "{parsed:?}");
        }
    }
}
