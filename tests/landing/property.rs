//! Scripted agents do random things to their worktrees, under varied git settings, and landings are
//! killed at random. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try more.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::common::{Sandbox, cases};
use crate::support::*;
use crate::team::at_home;

/// `put FILE` writes a text that is found nowhere else, and lists it in `$HOME/written`.
const PRELUDE: &str = r#"put() {
  text="$CALC_TASK.$$.$((++count)).end"
  mkdir -p "$(dirname "$1")" && echo "$text" >> "$1" && echo "$text" >> "$HOME/written"
}
if [ -e left ] && [ -e right ]; then cat right >> left; rm right; exit; fi
test -s lib/a.txt || echo "$CALC_TASK had no submodule" >> "$HOME/written"
mkdir "$HOME/$CALC_TASK.ran" || { put "$CALC_TASK.again"; exit; }"#;

const DEEDS: [&str; 20] = [
    "put $CALC_TASK/deep/file.txt",
    "put shared.txt",
    "put left",
    "put right",
    "put out/$CALC_TASK.csv",
    "put out/set-up.log",
    "put .env",
    "put local.cfg; git add -f local.cfg",
    "put site/index.html; git -C site init -q",
    "put tool/main.c; (cd tool; git init -q; git add -A; git commit -qm Tool)",
    "put lib/a.txt",
    "put lib/new.txt; git -C lib add -A; git -C lib commit -qm Patch",
    r#"ln -s "$HOME/../project/mine" $CALC_TASK.link; ln -s "$HOME/../project/mine" out/link"#,
    "put $CALC_TASK.step; git add $CALC_TASK.step; git commit -qm Step -- $CALC_TASK.step",
    "git switch -q side; put $CALC_TASK.side",
    "git switch -qc $CALC_TASK-own; put $CALC_TASK.own",
    "git switch -q --detach; put $CALC_TASK.detached",
    "git merge rival",
    "git update-index --assume-unchanged README.md; put README.md",
    "calc task submit $CALC_TASK; put $CALC_TASK.late",
];

const SETTINGS: [(&str, &str); 11] = [
    ("merge.ff", "only"),
    ("branch.main.mergeOptions", "--no-ff"),
    ("merge.autoStash", "true"),
    ("merge.conflictStyle", "diff3"),
    ("status.showUntrackedFiles", "no"),
    ("submodule.recurse", "true"),
    ("diff.ignoreSubmodules", "all"),
    ("core.autocrlf", "input"),
    ("rerere.enabled", "true"),
    ("color.ui", "always"),
    ("core.splitIndex", "true"),
];

const CHECK: &str =
    "test -e .env && ! test -e left -a -e right && ! grep -q '^<<<<<<<' shared.txt rival.txt";

#[derive(Debug)]
struct Task {
    deeds: Vec<&'static str>,
    follows_the_last: bool,
}

fn task() -> impl Strategy<Value = Task> {
    (prop::collection::vec(select(&DEEDS[..]), 1..5), prop::bool::weighted(0.3))
        .prop_map(|(deeds, follows_the_last)| Task { deeds, follows_the_last })
}

fn untidy_project(tasks: &[Task], settings: &[(&str, &str)]) -> Sandbox {
    let mut script = format!("{RESOLVE}\n{PRELUDE}\nput $CALC_TASK.txt\ncase $CALC_TASK in\n");
    for (place, task) in tasks.iter().enumerate() {
        script += &format!("T-00{}) {} ;;\n", place + 1, task.deeds.join("\n"));
    }
    let setup = "setup: [sh, -c, 'mkdir -p out; echo > out/set-up.log; echo KEY=secret > .env']";
    let project = project(&(script + "esac; exit 0"), &format!("{setup}, check: [sh, check]"));
    add_submodule(&project);
    project.write("check", CHECK);
    sh(
        &project,
        r"printf 'out/\nlocal.cfg\nmine/\n' > .gitignore; touch shared.txt rival.txt draft.txt
        git add -A; git commit -qm Start; git branch side
        git switch -qc rival; echo theirs > rival.txt; git commit -qam Theirs; git switch -q main
        echo ours > rival.txt; git commit -qam Ours
        mkdir mine; for file in mine/data local.cfg draft.txt untracked.txt; do echo mine > $file; done",
    );
    for (name, value) in settings {
        project.git(&["config", name, value]);
    }
    project
}

/// The user's files and other branches. An agent may itself commit to `side`, under the user's name.
fn users_things(project: &Sandbox) -> String {
    sh(
        project,
        "cat mine/data local.cfg draft.txt untracked.txt lib/a.txt; git rev-parse rival
        git log --format=%H --author=CALC side main; git stash list; git branch --show-current",
    )
}

fn assert_every_tip_passed(project: &Sandbox, start: &str) {
    let script = format!(
        r#"for tip in $(git reflog --format=%H main | sed '/{start}/,$d'); do
          mkdir "$HOME/tip"; git archive $tip | tar -xC "$HOME/tip"
          (cd "$HOME/tip"; ! test -e .env && touch .env && sh check) || echo $tip; rm -r "$HOME/tip"
        done"#
    );
    assert_eq!(sh(project, &script), "", "these fail the check, or have the set-up's file");
}

fn assert_nothing_is_lost(project: &Sandbox) {
    let found = sh(
        project,
        r#"grep -rhF --exclude-dir=.git --exclude-dir=.context --exclude-dir=home -f "$HOME/written" .. || true
        git grep -hF -f "$HOME/written" --no-color --no-recurse-submodules $(git for-each-ref --format='%(refname)' refs/heads) || true"#,
    );
    let written = at_home(project, "written");
    assert_eq!(written.lines().filter(|text| !found.contains(text)).collect::<Vec<_>>(), [""; 0]);
    assert!(!written.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..cases(6) })]

    #[test]
    fn nothing_is_lost_or_broken_whatever_agents_do(
        tasks in prop::collection::vec(task(), 2..4),
        settings in subsequence(&SETTINGS[..], 0..5),
        kills in prop::collection::vec(0..700_u64, 1..4),
        squash in any::<bool>(),
    ) {
        let project = untidy_project(&tasks, &settings);
        let (before, start) = (users_things(&project), project.git(&["rev-parse", "main"]));
        let after: Vec<Vec<u32>> = (0..).zip(&tasks).map(|(last, task)| {
            Vec::from_iter((task.follows_the_last && last > 0).then_some(last))
        }).collect();
        work(&project, &after.iter().map(Vec::as_slice).collect::<Vec<_>>());
        sh(&project, "echo user >> shared.txt; git commit -qm Meanwhile shared.txt");

        let land = &["--json", "task", "land", "--all", "--squash"][..4 + usize::from(squash)];
        for delay in kills {
            let mut landing = project.spawn(land);
            std::thread::sleep(Duration::from_millis(delay));
            landing.kill().unwrap();
            landing.wait().unwrap();
        }
        project.run(land);
        project.ok(&["orchestrate"]);
        let report = project.run(land).json();

        assert_every_tip_passed(&project, &start);
        assert_nothing_is_lost(&project);
        assert_eq!(users_things(&project), before);
        // A landing that refused everything would satisfy all of that.
        for refusal in report["not_landed"].as_array().unwrap() {
            let reason = text(&refusal["reason"]);
            let is_rightly_held = reason.ends_with("ignored local.cfg") || reason.starts_with("it comes after");
            assert!(is_rightly_held || refusal["sent_back"] == true, "{report}");
        }
        for task in project.json(&["task", "list", "--status", "done"])["tasks"].as_array().unwrap() {
            let id = text(&task["id"]);
            if !task["landed"].is_null() {
                let landed = project.git(&["log", "--format=%H", "--grep", &format!("^Task: {id}$"), "main"]);
                assert_ne!(landed, "", "{id} is recorded as landed");
            }
        }
        assert_eq!(sh(&project, "git worktree list | grep /check- || true"), "");
    }
}
