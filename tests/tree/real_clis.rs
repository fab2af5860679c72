//! The real CLIs in one folder at once, with mock models. Codex's shell is in its sandbox.

use std::sync::mpsc;
use std::time::Duration;

use crate::common::agents::{Agents, Step};
use crate::common::{Run, Sandbox, assert_has};

fn start(agents: &Agents, cli: &str, steps: Vec<Step>) -> std::process::Child {
    agents.model(cli).queue(steps);
    let arguments = Agents::headless_with_shell(cli, "Go ahead.");
    agents.sandbox.program(cli).args(arguments).spawn().unwrap()
}

#[test]
fn one_agents_shell_cannot_silently_destroy_anothers_work() {
    let project = Sandbox::repository();
    let Some(agents) = Agents::in_project(&project) else { return };
    agents.sandbox.ok(&["install"]);
    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.write("api.py", "OLD = 1\n");
    project.write("format.sh", "perl -pi -e 's/ = /=/' api.py\n");
    project.write("remove.sh", "rm test_api.py\n");
    project.write("tidy.sh", "git checkout -q -- .\n");
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Install CALC"]);
    let told = |cli: &str| agents.model(cli).requests().pop().unwrap();

    // Claude does its work, and stays in mid-turn while the others do theirs.
    let ((has_worked, worked), (resume, resumed)) = (mpsc::channel(), mpsc::channel::<()>());
    let claude = start(
        &agents,
        "claude",
        vec![
            Step::Read(project.path("api.py")),
            Step::Write(project.path("api.py"), "AN_HOUR_OF_WORK = 2\n".to_owned()),
            Step::shell("calc lock api.py && echo 'def test_half(' > test_api.py"),
            Step::lazy(move |_| {
                has_worked.send(()).unwrap();
                let _ = resumed.recv();
                Step::shell("rm by-codex.txt")
            }),
            Step::shell("calc recover api.py"),
        ],
    );
    worked.recv_timeout(Duration::from_secs(120)).unwrap();

    Run::of(start(
        &agents,
        "codex",
        vec![
            Step::shell("echo mine > api.py"),
            Step::shell("rm test_api.py"),
            Step::shell(
                "echo mine > by-codex.txt; git add by-codex.txt || echo \"the sandbox\" held",
            ),
            Step::shell("sh -ec 'eval rm test_api.py'"),
            Step::shell("calc recover test_api.py"),
        ],
    ))
    .ok();
    for part in [
        "It would change api.py, which claude has locked",
        "It would delete the uncommitted work of claude in test_api.py",
        "the sandbox held",
        "You deleted or moved the uncommitted work of claude in test_api.py",
        "Brought back test_api.py as claude left it",
    ] {
        assert_has(&told("codex"), part);
    }

    for cli in ["copilot", "opencode"] {
        let steps = ["echo mine > api.py", "sh remove.sh", "calc recover test_api.py"];
        Run::of(start(&agents, cli, steps.map(Step::shell).into())).ok();
        for part in [
            "It would change api.py, which claude has locked",
            "You deleted or moved the uncommitted work of claude in test_api.py",
            "Brought back test_api.py as claude left it",
        ] {
            assert_has(&told(cli), part);
        }
    }

    Run::of(start(
        &agents,
        "gemini",
        vec![
            Step::Write(project.path("api.py"), "mine\n".to_owned()),
            Step::shell("sed -i 's/ = /=/' api.py"),
            Step::shell("git add -A && git commit -m Everything"),
            Step::shell("git checkout -- ."),
            Step::shell("sh format.sh"),
            Step::shell("sh tidy.sh"),
        ],
    ))
    .ok();
    for part in [
        "CALC refused this edit",
        "It would change api.py, which claude has locked",
        "It would stage or commit the uncommitted work of claude in api.py, test_api.py",
        "It would discard the uncommitted work of claude in api.py",
        "You changed api.py, where claude has uncommitted work",
        "You discarded the uncommitted work of claude in api.py",
    ] {
        assert_has(&told("gemini"), part);
    }
    assert_eq!(project.read("api.py"), "OLD = 1\n");

    // Claude's own shell is guarded too.
    project.by("human").ok(&["lock", "by-codex.txt"]);
    resume.send(()).unwrap();
    Run::of(claude).ok();
    for part in [
        "It would delete by-codex.txt, which human has locked",
        "codex deleted or moved your uncommitted work in test_api.py",
        "gemini changed api.py, where you have uncommitted work",
        "gemini discarded your uncommitted work in api.py",
    ] {
        assert_has(&told("claude"), part);
    }
    assert_eq!(project.read("api.py"), "AN_HOUR_OF_WORK = 2\n");
    assert_eq!(project.read("test_api.py"), "def test_half(\n");
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Install CALC");
}
