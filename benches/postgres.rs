//! Writes a second to one project in PostgreSQL, as clients, projects and distance vary.
//!
//!     cargo bench --bench postgres

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use calc_core::backend::{Backend, Entry, PostgresBackend};
use calc_core::{AddTask, Publish, Store};

#[path = "../tests/common/mod.rs"]
mod common;

use common::Sandbox;
use common::postgres::Postgres;

const LENGTH: Duration = Duration::from_secs(5);
const GROUP: usize = 100;

type Client = Box<dyn FnMut() + Send>;

/// Lets every client write flat out, and prints a row. A write that fails ends the run.
fn measure(label: &str, clients: Vec<Client>, writes_per_call: usize) {
    let (count, start) = (clients.len(), &Barrier::new(clients.len()));
    let work = |mut write: Client| {
        start.wait();
        let (started, mut times) = (Instant::now(), Vec::new());
        while started.elapsed() < LENGTH {
            let before = Instant::now();
            write();
            times.push(before.elapsed());
        }
        (times, started.elapsed())
    };
    let (times, lengths): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let threads: Vec<_> =
            clients.into_iter().map(|client| scope.spawn(move || work(client))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).unzip()
    });
    let shares = times.iter().map(Vec::len);
    let fairness = shares.clone().min().unwrap() as f64 / shares.max().unwrap() as f64;
    let mut times = times.concat();
    times.sort();
    let rate = (times.len() * writes_per_call) as f64 / lengths.iter().max().unwrap().as_secs_f64();
    let [median, longest] =
        [times.len() / 2, times.len() - 1].map(|at| times[at].as_secs_f64() * 1000.0);
    println!("{label:<34}{count:>8}{rate:>10.0}{median:>11.1}{longest:>12.1}{fairness:>10.2}");
}

fn adding(folder: Sandbox, store: Store) -> Client {
    Box::new(move || {
        let _kept = &folder;
        store.run(AddTask::new("One more")).unwrap();
    })
}

/// Stores in folders of their own, each with its copy, index and views, dealt out over new projects.
fn machines(url: &str, label: &str, count: usize, projects: usize) -> Vec<(Sandbox, Store)> {
    let machine = |number: usize| {
        let folder = Sandbox::empty().with_variable("CALC_DATABASE_URL", url);
        let name = format!("{label} {count} {}", number % projects);
        folder.ok(&["init"]);
        folder.ok(&[if number < projects { "migrate" } else { "join" }, "--project", &name]);
        let store = Store::builder("claude").database_url(url).open(&folder.dir).unwrap();
        store.now().unwrap();
        (folder, store)
    };
    (0..count).map(machine).collect()
}

fn measure_tasks(url: &str, label: &str, count: usize, projects: usize) {
    let clients = machines(url, label, count, projects).into_iter();
    measure(label, clients.map(|(folder, store)| adding(folder, store)).collect(), 1);
}

/// Reads what is new and appends in its turn, as a store does, with no rule, index or view.
fn bare(url: &str, project: &str) -> Client {
    let (journal, mut head) = (PostgresBackend::open(url, project).unwrap(), Default::default());
    let entry = [Entry::new(format!(r#"{{"text":"{}"}}"#, "x".repeat(500)))];
    Box::new(move || {
        journal.take_turn().unwrap();
        while let page = journal.read(&head, 1024).unwrap()
            && let Some((_, end)) = page.last()
        {
            head = end.clone();
        }
        head = journal.append(&head, &entry).unwrap().expect("a turn is not overtaken");
    })
}

/// A port that leads to `server`, with each direction delayed by half of `round_trip`.
fn far_away(server: u16, round_trip: Duration) -> u16 {
    let delay = move |mut from: TcpStream, mut to: TcpStream| {
        let (sender, line) = mpsc::channel::<(Instant, Vec<u8>)>();
        to.set_nodelay(true).unwrap();
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                let _ = sender.send((Instant::now() + round_trip / 2, buffer[..count].to_vec()));
            }
        });
        thread::spawn(move || {
            for (due, bytes) in line {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                let _ = to.write_all(&bytes);
            }
            let _ = to.shutdown(Shutdown::Both);
        });
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            delay(client.try_clone().unwrap(), server.try_clone().unwrap());
            delay(server, client);
        }
    });
    port
}

fn main() {
    let Some(server) = Postgres::start() else { return };
    server.configure("fsync = on");
    server.restart();
    let url = server.url();
    println!(
        "{:<34}{:>8}{:>10}{:>11}{:>12}{:>10}",
        "", "clients", "writes/s", "median ms", "longest ms", "fairness"
    );
    let folder = Sandbox::new();
    let on_files = Store::open(&folder.dir, "claude").unwrap();
    measure("task add, on files", vec![adding(folder, on_files)], 1);
    for count in [1, 16, 64] {
        measure_tasks(&url, "task add", count, 1);
    }
    measure_tasks(&url, "task add, over 16 projects", 64, 16);
    for count in [1, 16, 64] {
        let clients = (0..count).map(|_| bare(&url, &format!("bare {count}")));
        measure("the bare journal", clients.collect(), 1);
    }
    let far = Postgres::url_at(far_away(server.port, Duration::from_millis(20)));
    for count in [1, 16] {
        measure_tasks(&far, "task add, 20 ms away", count, 1);
    }
    measure_tasks(&far, "the same, over 4 projects", 16, 4);
    let (folder, store) = machines(&far, "groups", 1, 1).remove(0);
    let events = vec![Publish::new("bench.tick", serde_json::json!({})); GROUP];
    let publish = move || drop((&folder, store.publish_together(&events).unwrap()));
    measure("events in 100s, 20 ms away", vec![Box::new(publish)], GROUP);
}
