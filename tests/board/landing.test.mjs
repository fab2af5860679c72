import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { boardTest, press, sees } from "./fixture.mjs";

/** @import { Project } from "./stage.mjs" */

/**
 * T-001 is built, checked and approved on a branch of its own.
 * @param {Project} project
 * @param {string} check
 */
async function finish(project, check) {
  project.useAgents({ claude: "echo work > work.txt", codex: 'calc review approve "$CALC_TASK"' }, check);
  project.calc("human", "trust", "--yes");
  project.calc("human", "task", "add", "Do the work", "--to", "claude");
  await project.orchestrate();
}

boardTest("a person lands approved work, and watches its check, which can be stopped", async (project, open) => {
  await finish(project, 'echo "Running 3 tests"; while [ -e "$HOME/hold" ]; do sleep 0.1; done; echo "3 passed"');
  project.write("../hold", "");
  const page = await open();
  await page.locator("#column-needs_human .card", { hasText: "ready to land" }).click();
  await sees(page, ".added", "work");
  await press(page, "Land on main");
  await sees(page, ".landing", /checking it on main.*Running 3 tests/);
  await press(page, "Stop");
  await sees(page, ".landing [role=alert]", "stopped during the check");
  assert(!existsSync(join(project.folder, "work.txt")));

  await press(page, "Land on main");
  await sees(page, ".landing [role=status]", "checking it on main");
  await page.reload();
  await sees(page, ".landing [role=status]", "checking it on main");
  project.delete("../hold");
  await sees(page, ".landing", /T-001 landed on main\. The check passed\..*3 passed/s);
  assert.equal(project.git("show", "main:work.txt"), "work");
  await page.getByRole("link", { name: "Board" }).click();
  await sees(page, "#column-needs_human", "Nothing waits for you");
  await sees(page, "#column-done .card", "landed");
});

boardTest("work that fails the check on the merge does not land, and the page shows why", async (project, open) => {
  await finish(project, 'if [ -e work.txt ] && [ -e mine.txt ]; then printf "\\033[31mFAIL: they clash\\033[0m\\n"; exit 1; fi');
  project.commit({ "mine.txt": "mine\n" });
  const tip = project.git("rev-parse", "main");
  const page = await open();
  await page.locator("#column-done #card-T-001").click();
  await press(page, "Land on main");
  await sees(page, ".landing [role=alert]", /T-001 did not land.*the check failed.*back in the queue/s);
  await sees(page, ".landing .output", /^FAIL: they clash\s*$/);
  await sees(page, "#column-todo .card", "did not land");
  assert.equal(project.git("rev-parse", "main"), tip);
});

boardTest("landing runs no check that nobody has trusted, and goes only to the branch that was shown", async (project, open) => {
  await finish(project, "true");
  project.useAgents({ claude: "true" }, 'touch "$HOME/ran"');
  const tip = project.git("rev-parse", "main");
  const page = await open();
  await page.evaluate(() => (location.hash = "review=T-001"));
  await press(page, "Land on main");
  await sees(page, ".landing [role=alert]", /nobody has approved.*calc trust/);
  assert(!existsSync(join(project.folder, "../ran")));

  project.calc("human", "trust", "--yes");
  await page.route("**/api/land", (route) => {
    project.git("switch", "-q", "-c", "other");
    return route.continue();
  }, { times: 1 });
  await press(page, "Land on main");
  await sees(page, ".landing [role=alert]", "has changed since the page showed it");
  assert.equal(project.git("rev-parse", "other"), tip);
  await press(page, "Land on other");
  await sees(page, ".landing", "T-001 landed on other");
  assert(existsSync(join(project.folder, "../ran")));
  assert.equal(project.git("rev-parse", "main"), tip);
});
