//! The bare backend: the conformance suite, waiting, and the server's clock.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use calc_core::backend::{Backend, Entry, Position, PostgresBackend, conformance};
use calc_core::{AddTask, ErrorCode, ListTasks, Store};

use crate::common::postgres::{PASSWORD, Postgres, until};
use crate::common::{assert_has, assert_lacks};
use crate::relay::{AtCommit, Relay};

fn conforms(url: &str) {
    let projects = AtomicUsize::new(0);
    conformance::check(|| {
        let project = format!("project {}", projects.fetch_add(1, SeqCst));
        move || PostgresBackend::open(url, &project).unwrap()
    });
}

fn entry(id: &str) -> [Entry; 1] {
    [Entry::new(format!(r#"{{"id":"{id}"}}"#))]
}

#[test]
fn it_conforms() {
    conforms(&server!().url());
}

#[test]
fn it_conforms_behind_a_transaction_pooler() {
    let server = server!();
    let Some(pooler) = server.pooler() else { return };
    conforms(&Postgres::url_at(pooler.port));
}

#[test]
fn it_conforms_whatever_the_servers_defaults() {
    let server = server!();
    server.sql("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'");
    server.sql("ALTER DATABASE latin SET default_transaction_isolation = serializable");
    server.sql("ALTER DATABASE latin SET synchronous_commit = off");
    let url = server.url_of("latin");
    conforms(&url);
    let journal = PostgresBackend::open(&url, "durable").unwrap();
    journal.append(&Position::start(), &entry("kept")).unwrap().unwrap();
    server.restart();
    assert_eq!(journal.read(&Position::start(), 9).unwrap().len(), 1);
}

#[test]
fn a_waiter_listens_instead_of_asking_and_listens_again_after_a_cut() {
    let server = server!();
    let relay = Relay::to(&server);
    let [waiter, writer] =
        [relay.url(), server.url()].map(|url| PostgresBackend::open(&url, "p").unwrap());
    let mut head = Position::start();
    for round in ["first", "second"] {
        // A waiter that polled would ask four times in any second.
        until("the waiter is quiet", || {
            let before = relay.requests.load(SeqCst);
            assert_eq!(waiter.wait(&head, Duration::from_secs(1)), Ok(false));
            relay.requests.load(SeqCst) == before
        });
        let next = writer.append(&head, &entry(round)).unwrap().unwrap();
        // Short of the time after which a listener looks unprompted.
        assert_eq!(waiter.wait(&head, Duration::from_secs(5)), Ok(true));
        head = next;
        relay.cut_all();
    }
}

#[test]
fn behind_a_pooler_a_waiter_gives_up_listening_and_still_wakes() {
    let server = server!();
    let Some(pooler) = server.pooler() else { return };
    let open = || PostgresBackend::open(&Postgres::url_at(pooler.port), "p").unwrap();
    let (waiter, start) = (open(), Position::start());
    assert_eq!(waiter.wait(&start, Duration::from_secs(4)), Ok(false));
    open().append(&start, &entry("news")).unwrap().unwrap();
    assert_eq!(waiter.wait(&start, Duration::from_secs(4)), Ok(true));
}

#[test]
fn it_can_be_opened_used_and_dropped_inside_an_async_runtime() {
    let server = server!();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let titles = runtime.block_on(async {
        let backend = PostgresBackend::open(&server.url(), "p").unwrap();
        assert_has(&format!("{backend:?}"), "127.0.0.1");
        assert_lacks(&format!("{backend:?}"), PASSWORD);
        assert_eq!(backend.wait(&Position::start(), Duration::from_millis(50)), Ok(false));
        let store = Store::with_backend(backend, "claude");
        store.run(AddTask::new("Inside")).unwrap();
        store.run(ListTasks::new()).unwrap().tasks
    });
    assert_eq!(titles[0].title, "Inside");
}

#[test]
fn a_lost_answer_is_resolved_even_if_the_entry_was_redacted_meanwhile() {
    let server = server!();
    let relay = Relay::to(&server);
    let [writer, other] =
        [relay.url(), server.url()].map(|url| PostgresBackend::open(&url, "p").unwrap());
    let start = Position::start();
    relay.at_commit(0, AtCommit::LoseAnswerAndClose);
    std::thread::scope(|scope| {
        let writing =
            scope.spawn(|| writer.append(&start, &[Entry::new(r#"{"id":"a","text":"secret"}"#)]));
        until("it is committed", || !other.read(&start, 1).unwrap().is_empty());
        let head = other.read(&start, 1).unwrap().remove(0).1;
        other.replace_tail(&start, &head, &entry("a")).unwrap().unwrap();
        relay.is_closed.store(false, SeqCst);
        assert_eq!(writing.join().unwrap(), Ok(Some(head)));
    });
    assert_eq!(server.sql("SELECT convert_from(entry, 'utf8') FROM calc.journal"), r#"{"id":"a"}"#);
}

#[test]
fn a_row_that_was_tampered_with_is_damage() {
    let server = server!();
    let journal = PostgresBackend::open(&server.url(), "p").unwrap();
    journal.append(&Position::start(), &entry("a")).unwrap().unwrap();
    for change in [r#"UPDATE calc.journal SET entry = '{"id":"b"}'"#, "DELETE FROM calc.journal"] {
        server.sql(change);
        assert_eq!(journal.read(&Position::start(), 1).unwrap_err().code, ErrorCode::Damaged);
    }
}

#[test]
fn a_url_may_have_the_parameters_that_libpq_takes() {
    let server = server!();
    let folder = server.path("");
    let by_socket = format!(
        "postgres://calc:{}@:{}/postgres?host={}",
        crate::common::postgres::PASSWORD,
        server.port,
        folder.display()
    );
    let parameters = "keepalives_count=3&client_encoding=UTF8&target_session_attrs=primary";
    server.first_machine().add("One");
    for url in [by_socket, format!("{}?{parameters}", server.url())] {
        let machine = crate::common::Sandbox::repository().with_variable("CALC_DATABASE_URL", &url);
        machine.ok(&["join"]);
        assert_eq!(machine.all_tasks("title"), ["One"]);
    }
}
