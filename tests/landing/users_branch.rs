//! What reaches the user's branch is theirs.

use crate::common::assert_has;
use crate::support::*;
use crate::team::{at_home, ids};

/// Makes one commit under another name, and leaves more for the orchestrator to commit.
const TWO_STEPS: &str = r#"echo one > "$CALC_TASK.txt"; git add -A
    git -c user.name=Bot commit -q --no-verify --no-gpg-sign -m "Start $CALC_TASK"; echo two >> "$CALC_TASK.txt""#;

#[test]
fn commits_have_the_users_name_signature_and_form_with_trailers() {
    let project = project(TWO_STEPS, "parallel: 1");
    work(&project, &[&[], &[]]);
    let start = project.commit("moved.txt", "");
    // It stands in for gpg, whose status line and armour are all that git looks for.
    let signer = r#"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'"#;
    executable(&project, "../home/signer", signer);
    // As with husky, the hooks are in a folder that no other checkout has.
    executable(&project, ".hooks/commit-msg", r#"head -1 "$1" | grep -qE '^(feat|fix): [a-z]'"#);
    sh(
        &project,
        r#"git config core.hooksPath .hooks; git config merge.ff only
        git config commit.gpgSign true; git config gpg.program "$HOME/signer""#,
    );
    project.ok(&["task", "land", "T-001"]);
    project.ok(&["task", "land", "T-002", "--squash"]);
    let range = format!("{start}..main");
    assert_eq!(
        project.git(&[
            "log",
            "--reverse",
            "--format=%an %cn %s | %(trailers:separator=%x2C )",
            &range
        ]),
        "Test Test feat: start T-001 | Task: T-001, Agent: ann, Approved-by-agent: bob\n\
         Test Test feat: add a part | Task: T-001, Agent: ann, Approved-by-agent: bob\n\
         Test Test feat: add a part | Task: T-002, Agent: ann, Approved-by-agent: bob"
    );
    assert_eq!(project.git(&["log", "--pretty=raw", &range]).matches("\ngpgsig ").count(), 3);
}

#[test]
fn a_user_who_wants_merge_commits_gets_one_for_each_task() {
    let project = project(TWO_STEPS, "");
    work(&project, &[&[], &[1]]);
    project.git(&["config", "branch.main.mergeOptions", "--no-ff"]);
    project.ok(&["task", "land", "T-002"]);
    let merges = project.git(&["log", "--first-parent", "--merges", "--format=%s"]);
    assert_eq!(merges, "Merge T-002: Add a part\nMerge T-001: Add a part");
    assert_eq!(project.git(&["rev-list", "--count", "main"]), "7");
}

#[test]
fn a_branch_that_the_agent_merged_stays_merged() {
    let project = project("git merge -q --no-edit side", "");
    sh(
        &project,
        "git switch -qc side; touch side.txt; git add -A; git commit -qm Side; git switch -q main",
    );
    project.commit("main.txt", "");
    work(&project, &[&[]]);
    project.ok(&["task", "land", "--all"]);
    assert_eq!(project.git(&["branch", "--merged"]), "* main\n  side");
}

#[test]
fn what_the_pre_commit_hook_refuses_goes_back_to_an_agent() {
    let project =
        project("if [ -e b.txt ]; then echo fine > b.txt; else echo DONOTSHIP > b.txt; fi", "");
    hook(&project, "pre-commit", "! git diff --cached | grep DONOTSHIP");
    work(&project, &[&[]]);
    assert_has(&project.fails(&["task", "land", "1"], 3, "refused"), "pre-commit hook refuses it");
    assert_eq!(files(&project), "README.md");
    project.ok(&["orchestrate"]);
    assert_has(&at_home(&project, "T-001.ann.prompt"), "> +DONOTSHIP");
    project.ok(&["task", "land", "1"]);
    assert_eq!(project.git(&["log", "--format=%s", "-SDONOTSHIP"]), "");
}

#[test]
fn a_refused_message_waits_for_a_better_title() {
    let project = project(WRITE, "");
    hook(&project, "commit-msg", r#"grep -q '^#[0-9]' "$1" || { echo Name a ticket; exit 1; }"#);
    work(&project, &[&[]]);
    assert_has(&project.fails(&["task", "land", "1"], 3, "refused"), "Name a ticket | If a hook");
    project.ok(&["task", "edit", "1", "--title", "#12 Add $(a) part"]);
    assert_eq!(ids(&land_all(&project), "tasks"), ["T-001"]);
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "#12 Add $(a) part");
}

#[test]
fn work_lands_by_itself_only_once_that_is_approved_and_only_on_the_named_branch() {
    let project = project(WRITE, "land: false, land_on: agents");
    sh(&project, r#"git init -q --bare "$HOME/remote"; git remote add origin "$HOME/remote""#);
    assert_eq!(ids(&work(&project, &[&[]]), "to_land"), ["T-001"]);
    project.replace(".context/agents.yaml", "land: false", "land: true");
    assert_has(&project.fails(&["orchestrate"], 3, "refused"), "orchestrator.land");
    project.ok(&["trust", "--yes"]);
    assert_has(&project.ok(&["orchestrate", "--dry-run"]), "T-001: land it on agents");
    assert_eq!(ids(&work(&project, &[&[1]]), "to_land"), [""; 0]);
    assert_eq!(
        project.git(&["ls-tree", "--name-only", "agents"]),
        "README.md\nT-001.txt\nT-002.txt"
    );
    assert_eq!(files(&project), "README.md");
    assert_eq!(project.git(&["ls-remote", "origin"]), "");
}
