import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { boardTest, sees } from "./fixture.mjs";
import { tellStory } from "./story.mjs";

boardTest("writes from the command line and hand edits arrive without a reload", async (project, open) => {
  const page = await open();
  await sees(page, "#column-todo", "The queue is empty");
  project.calc("human", "task", "add", "Write the parser");
  await sees(page, "#column-todo .card", "Write the parser");
  project.calc("codex", "task", "claim", "1");
  await sees(page, "#column-doing .card", "Write the parser");
  await sees(page, ".member", /codex.*working.*T-001.*Write the parser/);
  assert.equal(await page.locator("#column-todo .card").count(), 0);

  const board = readFileSync(join(project.folder, ".context/STATE.md"), "utf8");
  project.write(".context/STATE.md", board.replace(/## Queue.*\n/, "$&- [ ] Typed by hand\n"));
  await sees(page, "#column-todo .card", "Typed by hand");
});

boardTest("a lock counts down by the store's clock, and goes when it is released", async (project, open) => {
  project.env.CALC_NOW = "2026-04-02T09:00:00Z";
  project.calc("codex", "lock", "src/parse.rs", "--ttl", "10m");
  const page = await open();
  await sees(page, ".locks li", /src\/parse\.rs.*codex.*9m 5\ds left/);
  project.calc("codex", "unlock", "src/parse.rs");
  await sees(page, ".locks", "No file is locked");
});

boardTest("a task shows its dependencies and findings, and the other views their records", async (project, open) => {
  tellStory(project);
  const page = await open();
  await page.locator("#card-T-002").click();
  await sees(page, "[data-key='Comes after']", /T-001.*Draft the spec.*Done/);
  await sees(page, "[data-key='Comes before']", /T-003.*Queue.*T-007.*Queue/);
  await page.locator("[data-key='Comes after'] a").click();
  await sees(page, "#drawer .finding", /blocker.*SPEC\.md:1.*Two million rows.*Stream the rows/);
  await page.goBack();
  await sees(page, "#drawer-title", "Build the export endpoint");
  await page.keyboard.press("Escape");

  await page.getByRole("link", { name: "Timeline" }).click();
  await sees(page, ".lanes", "claudecodexgemini");
  const lanesOf = (/** @type {string} */ hasText) =>
    page.locator(".entry", { hasText }).locator("circle").evaluateAll((dots) => dots.map((dot) => dot.dataset.lane).toReversed());
  assert.deepEqual(await lanesOf("handed T-005"), ["codex", "claude"]);
  assert.deepEqual(await lanesOf("First draft"), ["claude", "codex"]);
  assert.deepEqual(await lanesOf("rejected T-001"), ["codex", "claude"]);
  assert.deepEqual(await lanesOf("claimed T-006"), ["gemini"]);
  // T-009 waits for a blind review, and whoever reads the board may yet give it.
  assert.doesNotMatch(await page.locator(".timeline").innerText(), /Dates follow/);

  await page.getByRole("link", { name: "Decisions" }).click();
  await sees(page, ".decision", /D-001.*superseded by D-002.*in memory/);
  await page.getByRole("link", { name: /^Messages/ }).click();
  await page.locator("#thread-M-001").click();
  await sees(page, ".conversation ol", /escape cells.*answered.*finished strings.*queued for claude/);
  assert.equal(await page.locator(".threads .card").count(), 3);
});

boardTest("looking at every view writes nothing, and delivers no mail", async (project, open) => {
  project.calc("human", "task", "add", "Mine");
  project.calc("human", "task", "claim", "1");
  project.calc("codex", "task", "handover", "1", "--to", "codex");
  project.calc("codex", "send", "human", "For you");
  project.calc("codex", "send", "claude", "For claude", "--in-reply-to", "M-001");
  const folder = join(project.folder, ".context/journal");
  const journal = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
  const before = journal();
  const page = await open();
  await page.locator("#card-T-001").click();
  await sees(page, "#drawer .note", "handover");
  await page.keyboard.press("Escape");
  for (const view of ["Timeline", "Decisions", "Board"]) await page.getByRole("link", { name: view }).click();
  await page.locator("#card-M-001").click();
  await sees(page, ".conversation", /For you.*queued for human.*For claude.*queued for claude/);
  assert.deepEqual(journal(), before);

  await page.getByRole("button", { name: "Mark as read" }).click();
  await sees(page, ".conversation", /delivered to human.*queued for claude/);
  await sees(page, ".warning", "T-001 is no longer yours");
});

boardTest("stored text is shown as text in every view", async (project, open) => {
  const text = `<img src=x onerror="document.title='ran'"><b>&</b>`;
  project.calc("human", "objective", text);
  project.calc("human", "task", "add", text, "--body", text, "--tag", "<b>tag</b>");
  project.calc("<b>agent</b>", "task", "claim", "1");
  project.calc("<b>agent</b>", "task", "escalate", "1", text);
  project.calc("codex", "lock", "<b>path");
  project.calc("codex", "send", "human", text);
  project.calc("codex", "decide", text, "--why", text);
  project.calc("codex", "checkout", "--summary", text, "--next", text);
  const page = await open();
  const places = { "view=board": ".title", "task=T-001": ".details .prose", "view=timeline": ".account .prose",
    "view=messages&thread=M-001": ".bubble .prose", "view=decisions": ".decision h2" };
  for (const [place, selector] of Object.entries(places)) {
    await page.evaluate((hash) => (location.hash = hash), place);
    await sees(page, selector, text);
    assert.equal(await page.locator("b, img[src=x]").count(), 0, place);
  }
  assert.doesNotMatch(await page.title(), /ran/);

  const other = await page.context().browser()?.newPage();
  await other?.goto(project.link);
  await assert.rejects(async () => other?.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
  await other?.close();
});

boardTest("a long queue shows its head, grows on request, and can be searched and filtered", async (project, open) => {
  project.importTasks(400);
  project.calc("human", "task", "add", "Calibrate the zeppelin", "--priority", "4", "--to", "gemini", "--tag", "air");
  project.calc("human", "task", "drop", "5");
  const page = await open();
  const queue = page.locator("#column-todo .card");
  await sees(page, "#title-todo", "280");
  assert.equal(await queue.count(), 50);
  await page.getByRole("button", { name: "Show more (230 left)" }).click();
  await sees(page, "#more-todo", "130 left");
  assert.equal(await queue.count(), 150);
  await page.getByRole("link", { name: "Show 1 dropped" }).click();
  await sees(page, "#column-dropped .card", "Task number 5");

  await page.getByRole("link", { name: "gemini", exact: true }).click();
  await sees(page, "#title-todo", /Queue 1$/);
  await page.getByRole("link", { name: "Show all" }).click();
  for (const [query, title] of /** @type {const} */ ([["t399", "Task number 399"], ["zeppelins", "Calibrate the zeppelin"]])) {
    await page.keyboard.press("/");
    await page.keyboard.type(query);
    await sees(page, "#prompt .card", title);
    await page.keyboard.press("Enter");
    await sees(page, "#drawer-title", title);
  }
  await page.locator("#drawer").getByRole("link", { name: "#air" }).click();
  await sees(page, "#title-todo", /Queue 1$/);
});

boardTest("markdown becomes elements, and nothing in it loads or runs", async (project, open) => {
  const body = ["# Plan", "", "1. **Bold** and `a < b`", "2. [Spec](https://example.com/spec)", "", "| A | B |", "| - | - |", "| 1 | 2 |", "",
    "```html", "<i>code</i>", "```", "", "<script>document.title = 'ran'</script>", "",
    "[Click](javascript:alert(1)) ![Picture](https://example.com/a.png)", "", `${">".repeat(5000)} Deep`];
  project.calc("human", "task", "add", "Written up", "--body", body.join("\n"));
  const page = await open();
  await page.locator("#card-T-001").click();
  const details = page.locator(".details");
  for (const [selector, text] of Object.entries({ ".subheading": "Plan", "ol strong": "Bold", "li code": "a < b", td: "2",
    pre: "<i>code</i>", p: "<script>document.title", blockquote: "Deep" })) await sees(details, selector, text);
  assert.deepEqual(await details.locator("a").evaluateAll((links) => links.map((link) => link.getAttribute("href"))),
    ["https://example.com/spec", "https://example.com/a.png"]);
  assert.equal(await details.locator("script, img, i").count(), 0);
});

boardTest("a parent shows its sub-tasks, their progress and its criteria", async (project, open) => {
  project.calc("human", "task", "add", "Export", "--criterion", "It streams");
  project.calc("human", "task", "add", "Endpoint", "--parent", "1");
  project.calc("human", "task", "done", "2", "--no-evidence", "It was there");
  project.calc("human", "task", "add", "Button", "--parent", "1");
  const page = await open();
  await sees(page, ".card", /T-001.*Export.*1 of 2/);
  await sees(page, ".card", /Button.*Part of T-001/);
  await page.locator("#card-T-001").click();
  await sees(page, "[data-key=Criteria]", "It streams");
  await page.getByRole("button", { name: "Add a sub-task" }).click();
  await page.getByLabel("Title").fill("Help page");
  await page.getByLabel("Criteria").fill("Has a picture\n\nIs linked");
  await page.getByRole("button", { name: "Add task" }).click();
  await sees(page, "[data-key=Sub-tasks]", /Endpoint.*Done.*Button.*Queue.*Help page/);
  await sees(page, "#drawer dl", "1 of 3");
  assert.deepEqual(project.calc("human", "task", "show", "4").criteria, ["Has a picture", "Is linked"]);
});
