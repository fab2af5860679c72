import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { boardTest, focusedId, press, sees } from "./fixture.mjs";

boardTest("a person adds a task, after a refusal that keeps the form", async (project, open) => {
  project.calc("codex", "task", "add", "First");
  const page = await open();
  await page.getByRole("button", { name: "New task" }).click();
  await page.getByLabel("Title").fill("Zweite Aufgabe ✓");
  await page.getByLabel("Details").fill("One\nTwo");
  await page.getByLabel("For", { exact: true }).selectOption("gemini");
  await page.getByLabel("Priority").selectOption("0");
  await page.getByLabel("Tags").fill("#api, ui");
  await page.getByLabel("Comes after").fill("T-099");
  await page.getByRole("button", { name: "Add task" }).click();
  await sees(page, "#prompt [role=alert]", "there is no task T-099");
  await page.getByLabel("Comes after").fill("t1");
  await page.getByRole("button", { name: "Add task" }).click();
  await sees(page, "#toast", "Added T-002.");
  const { title, body, assignee, priority, tags, after, created_by } = project.calc("codex", "task", "show", "2");
  assert.deepEqual([title, body, assignee, priority, tags, after, created_by],
    ["Zweite Aufgabe ✓", "One\nTwo", "gemini", 0, ["api", "ui"], ["T-001"], "human"]);
  await page.getByRole("button", { name: "New task" }).click();
  assert.deepEqual([await page.getByLabel("Title").inputValue(), await page.getByLabel("Priority").inputValue()], ["", "2"]);
});

boardTest("a person answers Needs Human, comments, reassigns, and dismisses an edit that was not applied", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port");
  project.calc("codex", "task", "claim", "1");
  project.calc("codex", "task", "escalate", "1", "Which port?");
  const page = await open();
  assert.equal(await page.title(), "(1) reports · CALC");
  await page.locator("#column-needs_human .card").click();
  await page.getByLabel("Your answer").fill("8600");
  await page.getByRole("button", { name: "Send answer" }).click();
  await sees(page, "#toast", "It is back with codex.");
  assert.match(project.calc("codex", "digest").text, /8600/);
  await page.getByLabel("Add a comment").fill("Or any free one");
  await page.getByRole("button", { name: "Comment", exact: true }).click();
  await sees(page, ".note", /human.*comment.*Or any free one/);

  await page.getByLabel("Give it to").selectOption("gemini");
  await page.getByRole("button", { name: "Reassign" }).click();
  await sees(page, "#toast", "T-001 is now for gemini.");
  assert.equal(project.calc("gemini", "task", "next").id, "T-001");
  await page.keyboard.press("Escape");

  const board = readFileSync(join(project.folder, ".context/STATE.md"), "utf8");
  project.calc("gemini", "task", "edit", "1", "--title", "Theirs");
  project.write(".context/STATE.md", board.replace("Pick a port", "Mine"));
  await page.getByRole("button", { name: "Dismiss H-001" }).click();
  await sees(page, "#column-needs_human", "Nothing waits for you");
  assert.deepEqual(project.calc("codex", "status").concerns, []);
});

boardTest("a person sends a message, answers a request, and joins a thread", async (project, open) => {
  const page = await open();
  await page.getByRole("button", { name: "Message" }).click();
  await page.getByLabel("To", { exact: true }).selectOption("codex");
  await page.getByRole("textbox", { name: "Message" }).fill("Start with the parser");
  await page.getByRole("button", { name: "Send" }).click();
  await sees(page, "#toast", "M-001 is queued for codex.");
  const [{ from, text }] = project.calc("codex", "inbox").messages;
  assert.deepEqual([from, text], ["human", "Start with the parser"]);

  project.calc("gemini", "ask", "human", "May I?");
  await page.locator("#column-needs_human #card-M-002").click();
  await page.getByLabel("Add to the thread").fill("Yes");
  await page.getByRole("button", { name: "Send" }).click();
  await sees(page, "#toast", "M-003 is queued for gemini.");
  assert.equal(project.calc("gemini", "message", "show", "M-002").answer_text, "Yes");
  await page.getByLabel("Add to the thread").fill("See this");
  await page.getByLabel("To", { exact: true }).selectOption("send claude");
  await page.getByRole("button", { name: "Send" }).click();
  await sees(page, ".conversation ol", /May I\?.*Yes.*See this.*queued for claude/);
});

boardTest("the keyboard alone does the work, and the focus follows a card that moves", async (project, open) => {
  for (const title of ["One", "Two", "Three"]) project.calc("human", "task", "add", title);
  project.calc("codex", "task", "escalate", "3", "Which?");
  const page = await open();
  const type = async (/** @type {string[]} */ ...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return focusedId(page);
  };
  assert.equal(await type("j"), "card-T-003");
  assert.equal(await type("ArrowRight", "ArrowDown"), "card-T-002");
  project.calc("codex", "task", "claim", "2");
  await sees(page, "#column-doing", "Two");
  assert.equal(await focusedId(page), "card-T-002");

  await type("h", "h", "Enter");
  await page.getByLabel("Your answer").waitFor();
  assert.equal(await type("Tab"), "answer-T-003-text");
  await page.keyboard.type("n m 2 / this one");
  await type("Control+Enter");
  await sees(page, "#drawer .note", "n m 2 / this one");
  await type("Escape");
  await page.locator("#column-todo #card-T-003:focus").waitFor();

  await type("n");
  await page.keyboard.type("Four");
  await type("Enter");
  await sees(page, "#column-todo", "Four");
  await type("2");
  await sees(page, ".entry", "codex claimed T-002");

  await type("?");
  await page.getByLabel("Letters and digits are shortcuts").press("Space");
  await type("Escape", "n");
  assert.equal(await page.locator("dialog[open]").count(), 0);
});

boardTest("what is being typed outlasts updates, closing, a reload and somebody else's answer", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port");
  project.calc("codex", "task", "escalate", "1", "Which port?");
  const page = await open();
  await page.locator("#card-T-001").click();
  const answer = page.getByLabel("Your answer");
  await page.getByLabel("Give it to").selectOption("gemini");
  await answer.pressSequentially("Use 00");
  await answer.press("ArrowLeft");
  await answer.press("ArrowLeft");
  project.calc("codex", "task", "edit", "1", "--title", "Pick the port", "--body", "New details");
  await sees(page, "#drawer", "New details");
  await page.keyboard.type("8");
  project.calc("claude", "task", "answer", "1", "Any");
  await sees(page, "#drawer", "It no longer waits");
  await page.keyboard.type("6");
  assert.equal(await answer.inputValue(), "Use 8600");
  assert.equal(await page.getByLabel("Give it to").inputValue(), "gemini");

  await page.keyboard.press("Escape");
  await page.locator("#card-T-001").click();
  assert.equal(await answer.inputValue(), "Use 8600");
  await page.reload();
  assert.equal(await answer.inputValue(), "Use 8600");
});

boardTest("a reply keeps its recipient when another message joins the thread", async (project, open) => {
  project.calc("codex", "ask", "human", "May I?");
  const page = await open();
  await page.locator("#card-M-001").click();
  await page.getByLabel("Add to the thread").fill("Yes");
  project.calc("gemini", "ask", "human", "And may I delete it all?", "--in-reply-to", "M-001");
  await sees(page, ".conversation", "delete it all");
  await page.getByRole("button", { name: "Send" }).click();
  await sees(page, "#toast", "M-003 is queued for codex.");
});

boardTest("a text past the limit is refused as that, and kept", async (_, open) => {
  const page = await open();
  await page.keyboard.press("n");
  await page.getByLabel("Title").fill("Large");
  await page.getByLabel("Details").fill("large ".repeat(180_000));
  await page.getByRole("button", { name: "Add task" }).click();
  await sees(page, "#prompt [role=alert]", "1 MiB");
  assert.equal((await page.getByLabel("Details").inputValue()).length, 1_080_000);
});

boardTest("a person edits a task without undoing an agent's change, drops it and reopens it", async (project, open) => {
  project.calc("human", "task", "add", "First");
  project.calc("human", "task", "add", "Old title", "--body", "Old text", "--tag", "a", "--tag", "b", "--criterion", "One", "--criterion", "Two");
  const page = await open();
  await page.locator("#card-T-002").click();
  await press(page, "Edit");
  await page.getByRole("textbox", { name: "Title" }).fill("My title");
  await page.getByLabel("Tags").fill("b, c");
  await page.getByLabel("Criteria").fill("First\nTwo");
  await page.getByLabel("Comes after").fill("1");
  await page.getByLabel("Priority").selectOption("0");
  project.calc("codex", "task", "edit", "2", "--title", "Their title", "--body", "Their details");
  await press(page, "Save");
  await sees(page, "#prompt [role=alert]", "somebody changed the title");
  await press(page, "Save");
  await sees(page, "#toast", "Saved T-002.");
  const { title, body, tags, criteria, after, priority } = project.calc("human", "task", "show", "2");
  assert.deepEqual([title, body, tags, criteria, after, priority], ["My title", "Their details", ["b", "c"], ["First", "Two"], ["T-001"], 0]);

  await press(page, "Edit");
  await page.getByLabel("Details").fill("");
  await press(page, "Save");
  await page.locator(".details").waitFor({ state: "detached" });
  await press(page, "Drop");
  await page.getByLabel("Why").fill("Not needed");
  await press(page, "Drop task");
  await sees(page, "#drawer", /Dropped.*Not needed/);
  await press(page, "Reopen");
  await press(page, "Reopen task");
  await sees(page, "#toast", "Reopened T-002.");
  assert.equal(project.calc("human", "task", "show", "2").status, "todo");
});

boardTest("a person breaks one lock, and the holder keeps its other", async (project, open) => {
  project.calc("codex", "lock", "src/*.rs", "docs/guide.md");
  const page = await open();
  await press(page, "Break the lock on src/*.rs");
  await press(page, "Break lock");
  await sees(page, "#toast", "Broke codex's lock on src/*.rs.");
  const { locks } = project.calc("human", "status");
  assert.deepEqual(locks.map((/** @type {{ path: string }} */ { path }) => path), ["docs/guide.md"]);
});

boardTest("a task's controls come before its long body", async (project, open) => {
  project.calc("human", "task", "add", "Long", "--body", "A line.\n\n".repeat(300));
  const page = await open();
  await page.locator("#card-T-001").click();
  for (const name of ["Edit", "Drop", "Reassign", "Comment"]) {
    const box = await page.getByRole("button", { name, exact: true }).boundingBox();
    assert(box && box.y < 600, name);
  }
});
