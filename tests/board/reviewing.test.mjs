import assert from "node:assert/strict";

import { boardTest, press, sees } from "./fixture.mjs";

/** @import { Project } from "./stage.mjs" */

/**
 * codex changes these files for T-001, and submits it.
 * @param {Project} project
 * @param {Record<string, string>} files
 */
function submit(project, files) {
  project.calc("human", "task", "add", "Add tax", "--criterion", "Rounds to cents", "--criterion", "Has a test");
  project.calc("codex", "task", "claim", "1");
  for (const [path, text] of Object.entries(files)) project.write(path, text);
  project.calc("codex", "task", "submit", "1", "--summary", "I wrote tax_test.py, and it **works**.");
}

boardTest("a person reads a diff, adds findings on lines, requests changes, and approves the next round", async (project, open) => {
  project.commit({ "src/tax.py": "import math\nRATE = 19\nOLD = 1\n" });
  submit(project, { "src/tax.py": 'import math\nRATE = 20  # from May\n', "a note.md": "<b>Read</b> \u202ethis\r\n" });
  const page = await open();
  await page.locator("#card-T-001").click();
  await page.getByRole("link", { name: "Review the changes" }).click();
  await sees(page, ".files", /a note\.md.*\+1.*tax\.py.*src\/.*\+1−2/);
  await sees(page, ".added", "<b>Read</b> U+202Ethis");
  await page.keyboard.press("]");
  for (const [kind, text] of Object.entries({ keyword: "import", number: "20", comment: "# from May" })) await sees(page, `.code .${kind}`, text);
  await sees(page, ".aside", "The review is blind");
  assert.doesNotMatch(await page.locator("main").innerText(), /works|tax_test/);

  await press(page, "Request changes");
  await sees(page, ".aside [role=alert]", "would not know what to change");
  for (const [line, evidence] of /** @type {const} */ ([["line 2", "Wrong rate"], ["removed line 3", "Still in use"]])) {
    await press(page, `Add a finding on ${line}`);
    await page.keyboard.type(evidence);
    await page.getByLabel("How to fix it").fill("Put it back");
    await press(page, "Add finding");
    await sees(page, ".under .finding .markdown", evidence);
  }
  await sees(page, ".lines", /OLD = 1.*Still in use.*RATE = 20.*Wrong rate/);
  await sees(page, ".aside .note", /I wrote tax_test\.py, and it works.*CALC saw: no such file as .tax_test\.py/);

  await page.getByLabel("Has a test").check();
  await press(page, "Approve");
  await sees(page, ".aside [role=alert]", "marked as not met");
  await press(page, "Request changes");
  await sees(page, "#toast", "Sent T-001 back to its author.");
  const { status, unmet, findings } = project.calc("codex", "task", "show", "1");
  assert.deepEqual([status, unmet], ["doing", ["Has a test"]]);
  assert.deepEqual(findings.map((/** @type {any} */ found) => [found.by, found.location, found.unverified]),
    [["human", "src/tax.py:2", null], ["human", "src/tax.py:2 (removed line 3)", null]]);

  project.write("src/tax.py", "import math\nRATE = 21\nOLD = 1\n");
  project.calc("codex", "task", "submit", "1");
  await sees(page, ".verdict-form", "T-001-R2");
  await sees(page, ".added", "RATE = 21");
  assert.equal(await page.locator(".under").count(), 0);
  await page.getByLabel("Summary").press("Control+Enter");
  await sees(page, ".aside [role=alert]", "no verdict was chosen");
  await press(page, "Approve");
  await sees(page, ".review-heading", "Done");
  assert.deepEqual(project.calc("codex", "task", "show", "1").evidence.approved_by, ["human"]);

  await page.locator("[data-key=Rounds] a").first().click();
  await page.locator("[data-key=Findings] a").first().click();
  await sees(page, ".lines", /RATE = 20.*Wrong rate/);
  await sees(page, ".aside", "This is an earlier round");
});

boardTest("an agent's findings are on their lines however it wrote them, and none is hidden", async (project, open) => {
  project.commit({ "gone.txt": "bye\n", "old.txt": "same\n".repeat(9) });
  project.calc("human", "task", "add", "Add tax");
  project.calc("codex", "task", "claim", "1");
  project.git("mv", "old.txt", "new.txt");
  project.delete("gone.txt");
  project.write("src/tax.rs", "/* one\n two */\nfn three() {}\n");
  project.write(".env", "KEY=1\n");
  project.calc("codex", "task", "submit", "1");
  for (const location of ["`tax.rs` line 2", "src/tax.rs:90", "The whole design"]) {
    project.calc("claude", "review", "finding", "1", "--severity", "minor", "--location", location, "--evidence", "Seen", "--fix", "Mend");
  }
  const page = await open();
  await page.evaluate(() => (location.hash = "review=T-001"));
  await sees(page, ".file-heading", /gone\.txt.*deleted file/);
  await page.getByRole("link", { name: "Next" }).click();
  await sees(page, ".file-heading", /new\.txt.*renamed from old\.txt/);
  await page.getByRole("link", { name: "Next" }).click();
  await sees(page, ".lines", /two \*\/.*`tax\.rs` line 2.*fn three/);
  await sees(page, ".code .comment", "two */");
  await sees(page, ".file > .under", /tax\.rs:90.*unverified/);
  await sees(page, ".aside .finding", "The whole design");
  await sees(page, "[data-key='Left out']", ".env");
  await sees(page, ".verdict-form", "claude is reviewing this");
});

boardTest("all 5,000 lines of a long file are drawn, and stay put through updates", async (project, open) => {
  submit(project, { "long.js": Array.from({ length: 5000 }, (_, index) => `const row${index + 1} = "text";\n`).join("") });
  project.calc("claude", "review", "finding", "1", "--severity", "nit", "--location", "long.js:4321", "--evidence", "Far down", "--fix", "Mend");
  const page = await open();
  await page.evaluate(() => (location.hash = "review=T-001&at=long.js:4321"));
  await page.waitForFunction(() => document.querySelectorAll(".code.added").length === 5000);
  const top = () => page.locator(".under").evaluate((under) => Math.round(under.getBoundingClientRect().top));
  const before = await top();
  assert(before > 0 && before < 860, `the finding is on screen, not at ${before}`);
  project.calc("human", "task", "edit", "1", "--title", "Renamed");
  await sees(page, ".review-heading", "Renamed");
  assert.equal(await top(), before);
  assert.equal(await page.evaluate(() => document.querySelectorAll(".code.added").length), 5000);
});

boardTest("the same commit, submitted again while its diff is open, gets a new verdict", async (project, open) => {
  project.calc("human", "task", "add", "Add tax");
  project.calc("codex", "task", "claim", "1");
  project.commit({ "tax.py": "RATE = 20\n" });
  project.calc("codex", "task", "submit", "1");
  const page = await open();
  await page.evaluate(() => (location.hash = "review=T-001"));
  await sees(page, ".verdict-form", "T-001-R");
  await project.kill();
  project.calc("claude", "review", "reject", "1");
  project.calc("codex", "task", "submit", "1", "--summary", "The rate is right.");
  await project.serve();
  await sees(page, ".verdict-form", "T-001-R2");
});
