//! Three agents' edits and git commands in one tree, in a random order.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;

use crate::agent::{Agent, hidden, two_agents};
use crate::common::{Sandbox, cases, column};

/// The first two are committed at the start.
const FILES: [&str; 5] = ["a.txt", "b.txt", "c.txt", "src/d.txt", "src/e.txt"];
const WRITES: [&str; 3] = [
    "echo TEXT > FILE",
    "echo TEXT >> FILE",
    "echo TEXT > FILE && git add FILE && git commit -qm Work FILE",
];
const OTHERS: [&str; 9] = [
    "rm FILE",
    "git checkout -q -- .",
    "git reset -q --hard",
    "git clean -fdq",
    "git stash -uq",
    "git stash pop -q || git reset -q --hard",
    "git add -A",
    "git add -A && git commit -qm All",
    "git commit -qam Tracked",
];

#[derive(Debug, Clone)]
enum Deed {
    Tool,
    Shell { command: &'static str, is_hidden: bool },
    EndTurn,
}

#[derive(Debug, Clone)]
struct Step {
    agent: usize,
    file: usize,
    deed: Deed,
    /// The next agent has a command running all the while.
    is_overlapped: bool,
}

fn step() -> impl Strategy<Value = Step> {
    let shell = |commands: &'static [&'static str]| {
        (prop::sample::select(commands), any::<bool>())
            .prop_map(|(command, is_hidden)| Deed::Shell { command, is_hidden })
    };
    let deed = prop_oneof![3 => Just(Deed::Tool), 4 => shell(&WRITES), 4 => shell(&OTHERS), 2 => Just(Deed::EndTurn)];
    (0..3_usize, 0..FILES.len(), deed, prop::bool::weighted(0.15))
        .prop_map(|(agent, file, deed, is_overlapped)| Step { agent, file, deed, is_overlapped })
}

fn contents(project: &Sandbox) -> [Option<String>; 5] {
    FILES.map(|file| fs::read_to_string(project.path(file)).ok())
}

fn play(agent: &Agent, step: &Step, text: &str) {
    let file = FILES[step.file];
    match step.deed {
        Deed::Tool => drop(agent.write(file, &format!("{text}\n"))),
        Deed::EndTurn => drop(agent.session.stop("Done.")),
        Deed::Shell { command, is_hidden } => {
            let command =
                format!("mkdir -p src; {}", command.replace("FILE", file).replace("TEXT", text));
            let command = if is_hidden { hidden(&command) } else { command };
            if agent.begin(&command).is_ok() {
                agent.execute(&command);
                agent.end(&command);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..cases(5) })]

    #[test]
    fn every_version_can_be_recovered_and_no_review_holds_only_others_work(steps in prop::collection::vec(step(), 25..35)) {
        let (project, claude, gemini) = two_agents();
        let agents = [claude, gemini, Agent::start(&project, "codex")];
        let tasks = agents.each_ref().map(Agent::take_task);
        let mut versions = BTreeSet::new();
        let mut changed: [BTreeSet<&str>; 3] = Default::default();
        for (number, step) in steps.iter().enumerate() {
            let (before, text) = (contents(&project), format!("step-{number}."));
            let bystander = step.is_overlapped.then_some(&agents[(step.agent + 1) % 3]);
            bystander.inspect(|bystander| bystander.begin("make").unwrap());
            play(&agents[step.agent], step, &text);
            bystander.inspect(|bystander| drop(bystander.end("make")));
            for ((file, before), after) in FILES.into_iter().zip(before).zip(contents(&project)) {
                let is_written = after.as_ref().is_some_and(|after| after.contains(&text));
                if is_written || (before.is_some() && after.is_none()) {
                    changed[step.agent].insert(file);
                }
                versions.extend(after.filter(|_| is_written).map(|after| (file, after)));
            }
        }
        prop_assert!(!versions.is_empty());

        for ((agent, task), changed) in agents.iter().zip(&tasks).zip(&changed) {
            agent.session.stop("Done.");
            for file in agent.edits_for(task) {
                prop_assert!(changed.contains(&*file), "{} did not change {file}", agent.name);
            }
            let submitted = agent.session.shell().run(&["--json", "--as", agent.name, "task", "submit", task]);
            let Some(review) = submitted.json()["review"].as_str().map(str::to_owned) else {
                // There may be none of its work left to review.
                prop_assert_eq!(submitted.status, 3, "{:?}", submitted);
                continue;
            };
            for file in column(&project.json(&["review", "show", &review])["files"], "path") {
                prop_assert!(changed.contains(&*file), "the review of {} holds {file}", agent.name);
            }
        }

        for copy in project.json(&["recover", "--all"])["copies"].as_array().unwrap() {
            project.ok(&["recover", "--copy", &copy["copy"].to_string()]);
            let path = copy["path"].as_str().unwrap();
            versions.retain(|(file, content)| *file != path || *content != project.read(path));
        }
        prop_assert!(versions.is_empty(), "{versions:?} cannot be recovered");
    }
}
