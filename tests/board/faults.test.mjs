// Things that the board once got wrong.

import assert from "node:assert/strict";

import { boardTest, press, sees } from "./fixture.mjs";

boardTest("reassigning ends the old owner's locks, keeps its question as its own, and is in the history", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port");
  project.calc("codex", "task", "claim", "1");
  project.calc("codex", "lock", "port.rs");
  project.calc("codex", "task", "escalate", "1", "Which port?");
  const page = await open();
  await page.locator("#card-T-001").click();
  await page.getByLabel("Give it to").selectOption("gemini");
  await press(page, "Reassign");
  await sees(page, "#toast", "T-001 is now for gemini. It still waits for an answer.");
  await sees(page, ".locks", "No file is locked");
  await sees(page, ".note", /^humanhandover to gemini.*From codex/);
  await sees(page, ".asking", /^codexasks.*Which port\?/);
  await page.getByLabel("Your answer").fill("8600");
  await press(page, "Send answer");
  await sees(page, ".note", /^codex.*Asked: Which port\?/);
  await sees(page, ".note", /^human.*8600/);
});

boardTest("pressing a long task's scrollbar scrolls it, and pressing beside the task closes it", async (project, open) => {
  project.calc("human", "task", "add", "Long", "--body", "A line.\n\n".repeat(300));
  const page = await open({ reducedMotion: "reduce" });
  await page.locator("#card-T-001").click();
  await sees(page, ".details", "A line.");
  const scrollbar = await page.locator("#drawer").evaluate((drawer) => drawer.getBoundingClientRect().width - drawer.clientWidth);
  assert(scrollbar > 5, "scrollbars are visible");
  await page.mouse.click(1440 - 4, 700);
  await page.waitForFunction(() => document.querySelector("#drawer[open]")?.scrollTop);
  await page.mouse.click(100, 700);
  await page.locator("#drawer").waitFor({ state: "hidden" });
});

boardTest("Enter in Search goes by what was typed, every result can be reached, and a found decision is shown", async (project, open) => {
  project.importTasks(110);
  project.calc("human", "decide", "Use zeppelins", "--why", "They float");
  for (let count = 0; count < 51; count++) project.calc("human", "decide", `Later choice ${count}`, "--why", "It was easy");
  const page = await open();
  await page.keyboard.press("/");
  await page.keyboard.type("T-10");
  await sees(page, "#prompt .card", "T-010");
  await page.keyboard.type("5\n");
  await sees(page, "#drawer-title", "Task number 105");

  await page.keyboard.press("/");
  await page.keyboard.type("number");
  await sees(page, "#prompt", "110 found");
  await press(page, "Show more (90 left)");
  await page.locator("#prompt .card").nth(109).waitFor();

  await page.locator("#query").fill("zeppelins");
  await page.keyboard.press("Enter");
  await sees(page, ".decision[data-target]", "Use zeppelins");
  assert(await page.locator(".decision").count() > 50);
  const box = await page.locator(".decision[data-target]").boundingBox();
  assert(box && box.y > 0 && box.y + box.height <= 860, "it is on screen");
});

boardTest("each of two requests in a thread gets its own answer", async (project, open) => {
  project.calc("codex", "ask", "human", "Which port?");
  project.calc("gemini", "ask", "human", "Which host?", "--in-reply-to", "M-001");
  project.calc("claude", "ask", "human", "Which user?", "--in-reply-to", "M-001");
  const page = await open();
  await page.locator("#card-M-001").click();
  const answer = async (/** @type {string} */ text, /** @type {string} */ toast) => {
    await page.getByLabel("Add to the thread").fill(text);
    await press(page, "Send");
    await sees(page, "#toast", toast);
  };
  await page.locator(".message", { hasText: "Which user?" }).getByRole("button", { name: "Reply" }).click();
  await answer("root", "M-004");
  await answer("8600", "M-005");
  await answer("localhost", "M-006");
  const answers = ["1", "2", "3"].map((id) => project.calc("human", "message", "show", id).answer_text);
  assert.deepEqual(answers, ["8600", "localhost", "root"]);
});

boardTest("a request stays in Needs Human when it is read, and after 20 newer messages", async (project, open) => {
  project.calc("codex", "ask", "human", "Which port?");
  for (let count = 0; count < 21; count++) project.calc("gemini", "send", "human", "News");
  const page = await open();
  await page.locator("#column-needs_human #card-M-001").click();
  await press(page, "Mark as read");
  await sees(page, ".conversation", "delivered to human");
  await page.getByRole("link", { name: "Board" }).click();
  await sees(page, "#column-needs_human #card-M-001", "wants a reply");
  assert.equal(await page.title(), "(22) reports · CALC");
});

boardTest("at 390 px the timeline's text is on screen", async (project, open) => {
  for (const agent of ["claude", "codex", "gemini", "human"]) project.calc(agent, "checkout", "--summary", `Words of ${agent}`);
  const page = await open({ viewport: { width: 390, height: 740 } });
  await page.getByRole("link", { name: "Timeline" }).click();
  const box = await page.getByText("Words of codex").boundingBox();
  assert(box && box.x < 60 && box.width > 250 && box.x + box.width <= 390, JSON.stringify(box));
});

boardTest("a rejection looks like one, a review's card names its task, and every round stays", async (project, open) => {
  project.calc("human", "task", "add", "Write the parser");
  project.calc("codex", "task", "claim", "1");
  project.write("parser.rs", "one\n");
  project.calc("codex", "task", "submit", "1");
  const page = await open();
  await sees(page, "#column-todo .card", /T-001-R.*Write the parser.*Review of T-001/);
  project.calc("claude", "review", "reject", "1");
  await sees(page, "#column-doing .card", "rejected in T-001-R");
  project.write("parser.rs", "two\n");
  project.calc("codex", "task", "submit", "1");
  project.calc("claude", "review", "approve", "1");
  await page.locator("#column-done #card-T-001").click();
  await sees(page, "[data-key=Reviews]", /T-001-R.*rejected.*T-001-R2.*approved/);
  const icons = await page.locator("[data-key=Reviews] .icon").evaluateAll((all) => all.map((icon) => icon.dataset.icon));
  assert.deepEqual(icons, ["rejected", "done"]);
  assert.equal(await page.locator(".card").count(), 1);
  assert.doesNotMatch(await page.locator(".card").innerText(), /rejected/);
});

boardTest("an owner that was chosen and never sent is forgotten", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port", "--to", "codex");
  const page = await open();
  await page.locator("#card-T-001").click();
  const choice = page.getByLabel("Give it to");
  await choice.selectOption("gemini");
  await page.keyboard.press("Escape");
  await page.locator("#card-T-001").click();
  assert.equal(await choice.inputValue(), "");
  await choice.selectOption("gemini");
  await page.reload();
  assert.equal(await choice.inputValue(), "");
});

boardTest("Back closes a form and keeps its text, and a tag on a card filters", async (project, open) => {
  project.calc("human", "task", "add", "Tagged", "--tag", "api");
  project.calc("human", "task", "add", "Plain");
  const page = await open();
  await page.locator("#card-T-001").click();
  await press(page, "Close");
  await press(page, "New task");
  await page.keyboard.type("Half typed");
  await page.goBack();
  await sees(page, "#drawer-title", "Tagged");
  assert.equal(await page.locator("dialog[open]").count(), 1);
  await page.keyboard.press("n");
  assert.equal(await page.getByLabel("Title").inputValue(), "Half typed");

  await page.goForward();
  await page.locator(".card").getByRole("link", { name: "#api" }).click();
  await sees(page, "#title-todo", /Queue 1$/);
  assert.equal(await page.locator("dialog[open]").count(), 0);
});

boardTest("a form that is opened straight after a change of view stays open", async (_, open) => {
  const page = await open();
  await page.evaluate(() => {
    for (const key of ["2", "n"]) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  });
  await sees(page, "main", "No handoff yet");
  assert(await page.getByLabel("Title").isVisible());
});
