//! A real disk that is full: a small tmpfs, mounted where only this test sees it.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use crate::common::{Run, Sandbox, assert_has, skip};
use crate::{assert_goes_on, contents, copy, fill, quick_or_long, report};

const INSIDE: &str = "CALC_FAULTS_MAY_MOUNT";
const PAGE: u64 = 4096;

#[test]
fn a_write_with_any_room_left_is_whole_or_refused() {
    if std::env::var_os(INSIDE).is_none() {
        return again_with_mounts_of_its_own();
    }
    let outer = Sandbox::empty();
    let sandbox = outer.cd("disk");
    Run::of(
        outer
            .program("mount")
            .args(["-t", "tmpfs", "-o", "size=1m", "small", "disk"])
            .spawn()
            .unwrap(),
    )
    .ok();
    sandbox.ok(&["init"]);
    fill(&sandbox, 4);
    copy(&sandbox, ".context", "../kept");
    let why = "Reasons. ".repeat(1000);
    let command = ["decide", "Use files", "--why", &why];
    let before = contents(&sandbox);
    sandbox.ok(&command);
    let (after, mut refused, mut stored) = (contents(&sandbox), 0, 0);

    for pages in (0..quick_or_long(14, 40)).chain([100]) {
        copy(&sandbox, "../kept", ".context");
        contents(&sandbox);
        let mut ballast = File::create(sandbox.path("ballast")).unwrap();
        while ballast.write_all(&[0; PAGE as usize]).is_ok() {}
        ballast.set_len(ballast.metadata().unwrap().len() - pages * PAGE).unwrap();

        let run = sandbox.run(&command);
        let expected = if run.status == 0 {
            stored += 1;
            &after
        } else {
            refused += 1;
            assert_has(&run.stderr, "Free some disk space");
            &before
        };
        assert_eq!(contents(&sandbox), *expected, "while full, with {pages} pages: {run:?}");
        drop(ballast);
        fs::remove_file(sandbox.path("ballast")).unwrap();
        assert_eq!(contents(&sandbox), *expected, "with {pages} pages: {run:?}");
        assert_goes_on(&sandbox);
    }
    assert!(refused > 0 && stored > 1);
    Run::of(outer.program("umount").arg("disk").spawn().unwrap()).ok();
    report(format!("a full disk: {refused} writes refused and {stored} stored"));
}

fn again_with_mounts_of_its_own() {
    let unshare = || {
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount"]).env(INSIDE, "1");
        unshare
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        return skip("the right to mount a tmpfs");
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let run =
        unshare().arg(std::env::current_exe().unwrap()).args(["--exact", &name]).output().unwrap();
    report(String::from_utf8_lossy(&run.stderr).trim_end().to_owned());
    assert_has(&String::from_utf8_lossy(&run.stdout), "ok. 1 passed");
}
