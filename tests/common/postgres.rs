//! A real PostgreSQL server for one test, from Debian's packages, on a loopback port of its own.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{Run, Sandbox, skip};

pub const PASSWORD: &str = "hunter2-s3cret";
/// PostgreSQL and PgBouncer refuse to run as root, so under root they run as `nobody`.
const NOBODY: u32 = 65534;

#[derive(Debug)]
pub struct Postgres {
    scratch: tempfile::TempDir,
    programs: PathBuf,
    pub port: u16,
    process: Mutex<Option<Child>>,
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The folder that holds `program`: one on the `PATH`, or one where Debian or Homebrew keeps it.
fn folder_of(program: &str) -> Option<PathBuf> {
    let homes = ["/usr/lib/postgresql", "/opt/homebrew/opt", "/usr/local/opt"];
    let versions = homes.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = versions.map(|version| version.path().join("bin")).chain(["/usr/sbin".into()]);
    folders.chain(std::env::split_paths(&path)).find(|folder| folder.join(program).is_file())
}

/// Below the range that outgoing connections draw from, so that it stays free across a restart.
fn free_port() -> u16 {
    let ports =
        (0..).map(|attempt: u64| 10_000 + (RandomState::new().hash_one(attempt) % 20_000) as u16);
    ports.into_iter().find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Waits, for as long as a busy machine may need, until something holds.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

impl Postgres {
    /// Starts a server. `None`, and a notice of the skip, if PostgreSQL is not installed.
    ///
    /// It does not flush, which only a crash of the whole machine would show.
    pub fn start() -> Option<Self> {
        let Some(programs) = folder_of("initdb") else {
            skip("PostgreSQL");
            return None;
        };
        let scratch = tempfile::tempdir().unwrap();
        let server = Self { scratch, programs, port: free_port(), process: Mutex::default() };
        server.hand_over(server.scratch.path());
        server.write("password", PASSWORD);
        let mut initdb = server.command(server.program("initdb"));
        initdb.args(["-D", "data", "-U", "calc", "--pwfile", "password", "-A", "password"]);
        Run::of(initdb.args(["--no-sync", "--no-locale", "-E", "UTF8"]).spawn().unwrap()).ok();
        server.configure(&format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\n\
             shared_buffers = 32MB\nfsync = off",
            server.port,
            server.scratch.path().display()
        ));
        server.resume();
        Some(server)
    }

    fn hand_over(&self, path: &Path) {
        if is_root() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    /// A program, run in the server's folder as the server's user.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.scratch.path()).env_clear().env("PGPASSWORD", PASSWORD);
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// One of PostgreSQL's own programs.
    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.join(name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
        self.hand_over(&self.path(name));
    }

    /// Adds lines to `postgresql.conf`, which the next start reads.
    pub fn configure(&self, lines: &str) {
        let settings = fs::read_to_string(self.path("data/postgresql.conf")).unwrap();
        self.write("data/postgresql.conf", &format!("{settings}\n{lines}\n"));
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("log")).unwrap()).into_owned()
    }

    fn spawn(&self, mut command: Command) -> Child {
        let log = fs::File::options().create(true).append(true).open(self.path("log")).unwrap();
        command.stdout(Stdio::null()).stderr(log).spawn().unwrap()
    }

    /// Starts the server again after `stop`.
    pub fn resume(&self) {
        let mut postgres = self.command(self.program("postgres"));
        postgres.args(["-D", "data"]);
        let mut process = self.spawn(postgres);
        until("PostgreSQL is ready", || {
            assert!(process.try_wait().unwrap().is_none(), "PostgreSQL ended:\n{}", self.log());
            let mut ask = self.command(self.program("pg_isready"));
            ask.args([
                "-h",
                "127.0.0.1",
                "-U",
                "calc",
                "-d",
                "postgres",
                "-p",
                &self.port.to_string(),
            ]);
            ask.output().unwrap().status.success()
        });
        *self.process.lock().unwrap() = Some(process);
    }

    /// Stops the server as a crash would: with no checkpoint, and no connection closed in order.
    pub fn stop(&self) {
        if let Some(mut process) = self.process.lock().unwrap().take() {
            let id = rustix::process::Pid::from_child(&process);
            let _ = rustix::process::kill_process(id, rustix::process::Signal::QUIT);
            process.wait().unwrap();
        }
    }

    pub fn restart(&self) {
        self.stop();
        self.resume();
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    /// The URL of another database on the server.
    pub fn url_of(&self, database: &str) -> String {
        format!("{}{database}", self.url().trim_end_matches("postgres"))
    }

    /// The URL by way of a pooler or a relay.
    pub fn url_at(port: u16) -> String {
        format!("postgres://calc:{PASSWORD}@127.0.0.1:{port}/postgres")
    }

    /// What `psql` prints for a statement.
    #[track_caller]
    pub fn sql(&self, statement: &str) -> String {
        let mut psql = self.command(self.program("psql"));
        psql.arg("-h").arg(self.scratch.path()).args(["-p", &self.port.to_string()]);
        psql.args(["-U", "calc", "-d", "postgres", "-XAtc", statement]);
        Run::of(psql.spawn().unwrap()).ok().stdout.trim_end().to_owned()
    }

    /// A new project whose store has been moved to this server.
    pub fn first_machine(&self) -> Sandbox {
        let machine = Sandbox::new().with_variable("CALC_DATABASE_URL", &self.url());
        machine.ok(&["migrate"]);
        machine
    }

    /// Another clone, with a home of its own, on the board of `first_machine`.
    pub fn another_machine(&self) -> Sandbox {
        let machine = Sandbox::repository().with_variable("CALC_DATABASE_URL", &self.url());
        machine.ok(&["join"]);
        machine
    }

    /// Starts PgBouncer in front of the server, pooling by transaction.
    pub fn pooler(&self) -> Option<Pooler> {
        let Some(folder) = folder_of("pgbouncer") else {
            skip("PgBouncer");
            return None;
        };
        let port = free_port();
        self.write("users", &format!("\"calc\" \"{PASSWORD}\"\n"));
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = 3\n",
            self.port
        );
        self.write("pgbouncer.ini", &settings);
        let mut pgbouncer = self.command(folder.join("pgbouncer"));
        pgbouncer.arg("pgbouncer.ini");
        let pooler = Pooler { port, process: self.spawn(pgbouncer) };
        until("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(pooler)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.process.clear_poison();
        self.stop();
    }
}

#[derive(Debug)]
pub struct Pooler {
    pub port: u16,
    process: Child,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
