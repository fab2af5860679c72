use std::fs;

use calc_core::ErrorCode;
use calc_core::backend::{Backend, Entry, FilesBackend, MemoryBackend, Position, conformance};

fn entries(backend: &impl Backend) -> Vec<Entry> {
    backend
        .read(&Position::start(), usize::MAX)
        .unwrap()
        .into_iter()
        .map(|(entry, _)| entry)
        .collect()
}

fn numbered(number: usize, size: usize) -> Entry {
    Entry::new(format!(r#"{{"id":"{number}","pad":"{}"}}"#, "x".repeat(size)))
}

#[test]
fn the_memory_backend_conforms() {
    conformance::check(|| {
        let journal = MemoryBackend::new();
        move || journal.clone()
    });
}

#[test]
fn the_files_backend_conforms() {
    conformance::check(|| {
        let folder = tempfile::tempdir().unwrap();
        move || FilesBackend::open(folder.path()).unwrap()
    });
}

#[test]
#[should_panic(expected = "assertion")]
fn a_backend_that_ignores_the_head_does_not_conform() {
    #[derive(Debug)]
    struct Careless(MemoryBackend);
    impl Backend for Careless {
        fn read(&self, from: &Position, limit: usize) -> calc_core::Result<Vec<(Entry, Position)>> {
            self.0.read(from, limit)
        }
        fn append(&self, _: &Position, entries: &[Entry]) -> calc_core::Result<Option<Position>> {
            let head = self.0.read(&Position::start(), usize::MAX)?.pop().map(|(_, head)| head);
            self.0.append(&head.unwrap_or_default(), entries)
        }
        fn replace_tail(
            &self,
            keep: &Position,
            head: &Position,
            entries: &[Entry],
        ) -> calc_core::Result<Option<Position>> {
            self.0.replace_tail(keep, head, entries)
        }
        fn wait(&self, head: &Position, timeout: std::time::Duration) -> calc_core::Result<bool> {
            self.0.wait(head, timeout)
        }
        fn now(&self) -> calc_core::Result<calc_core::Timestamp> {
            self.0.now()
        }
    }
    conformance::check(|| {
        let journal = MemoryBackend::new();
        move || Careless(journal.clone())
    });
}

#[test]
fn a_batch_cut_at_any_byte_is_all_there_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let (backend, segment) =
        (FilesBackend::open(&folder).unwrap(), folder.path().join("journal/000001.jsonl"));
    let all = [0, 1, 2].map(|number| numbered(number, 3));
    let head = backend.append(&Position::start(), &all[..1]).unwrap().unwrap();
    let first = fs::read(&segment).unwrap().len();
    backend.append(&head, &all[1..]).unwrap().unwrap();
    let whole = fs::read(&segment).unwrap();
    for cut in first..whole.len() {
        fs::write(&segment, &whole[..cut]).unwrap();
        assert_eq!(entries(&backend), all[..1], "cut at {cut}");
        assert_eq!(backend.take_warnings().len(), usize::from(cut > first));
        assert!(backend.append(&head, &all[1..]).unwrap().is_some());
    }
}

#[test]
fn segments_are_read_and_replaced_as_one_journal_and_a_missing_one_is_damage() {
    let folder = tempfile::tempdir().unwrap();
    let backend = FilesBackend::open(&folder).unwrap();
    let all: Vec<Entry> = (0..5).map(|number| numbered(number, 2 << 20)).collect();
    let mut heads = vec![Position::start()];
    for entry in all.chunks(1) {
        heads.push(backend.append(heads.last().unwrap(), entry).unwrap().unwrap());
    }
    assert_eq!(fs::read_dir(folder.path().join("journal")).unwrap().count(), 3);
    for keep in [3, 2] {
        assert_eq!(
            backend.replace_tail(&heads[keep], &heads[5], &all[keep..]).unwrap().as_ref(),
            Some(&heads[5])
        );
        assert!(entries(&backend) == all);
    }
    fs::remove_file(folder.path().join("journal/000002.jsonl")).unwrap();
    assert_eq!(backend.read(&Position::start(), 9).map(drop).unwrap_err().code, ErrorCode::Damaged);
}

#[test]
fn a_rewrite_that_died_between_its_two_renames_is_finished_by_the_next_reader() {
    let folder = tempfile::tempdir().unwrap();
    let backend = FilesBackend::open(&folder).unwrap();
    backend.append(&Position::start(), &[numbered(0, 0)]).unwrap();
    fs::rename(folder.path().join("journal"), folder.path().join("journal.new")).unwrap();
    fs::create_dir(folder.path().join("journal.old")).unwrap();
    assert_eq!(entries(&backend), [numbered(0, 0)]);
}
