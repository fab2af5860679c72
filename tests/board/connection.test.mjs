import assert from "node:assert/strict";

import { boardTest, loseAnswer, press, sees } from "./fixture.mjs";

/** @import { Page } from "playwright-core" */

boardTest("the page says when the server is gone, keeps what was typed, and catches up", async (project, open) => {
  project.calc("human", "task", "add", "Before");
  const page = await open();
  await page.keyboard.press("n");
  await page.keyboard.type("Typed through it");
  await project.kill();
  await sees(page, ".notices [role=alert]", "The connection is lost");
  await sees(page, "#column-todo", "Before");
  await page.keyboard.press("Enter");
  await sees(page, "#prompt [role=alert]", "the server did not answer");

  project.calc("codex", "task", "add", "During");
  await project.serve();
  await sees(page, "#column-todo", "During");
  await sees(page, ".connection", "Live");
  assert.equal(await page.locator(".notices [role=alert]").count(), 0);
  await page.keyboard.press("Enter");
  await sees(page, "#column-todo", "Typed through it");
});

for (const isAskedAtOnce of [true, false]) {
  const when = isAskedAtOnce ? "by itself" : "when the form is sent again";
  /** Keeps the page from finding out by itself, which it does after each look for changes. @param {Page} page */
  const hinder = (page) => isAskedAtOnce || page.route("**/api/changes", () => {});

  boardTest(`the page finds out ${when} that a lost request arrived, despite a space and a Backspace`, async (project, open) => {
    const page = await open();
    await hinder(page);
    await page.route("**/api/receipt", (route) => route.abort());
    await loseAnswer(page, "add_task");
    await page.keyboard.press("n");
    await page.keyboard.type("Once\n");
    await sees(page, "#prompt [role=alert]", "the server did not answer");
    for (const key of ["Space", "Backspace"]) await page.keyboard.press(key);
    await page.unroute("**/api/receipt");
    if (!isAskedAtOnce) await page.keyboard.press("Enter");
    await sees(page, "#toast", "did arrive (T-001)");
    assert.equal(project.calc("human", "task", "list").tasks.length, 1);
  });
}

boardTest("a lost answer is not reported as the answer to a newer question", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port");
  project.calc("codex", "task", "escalate", "1", "May I take 80?");
  const page = await open();
  await page.locator("#card-T-001").click();
  await page.route("**/api/receipt", (route) => route.abort());
  await loseAnswer(page, "answer_task");
  await page.getByLabel("Your answer").fill("Yes");
  await press(page, "Send answer");
  await sees(page, ".asking [role=alert]", "did not answer");
  project.calc("codex", "task", "escalate", "1", "May I take 443?");
  await sees(page, ".asking", "443");
  await page.unroute("**/api/receipt");
  await sees(page, "#toast", "What you sent before did arrive");
  assert.equal(await page.getByLabel("Your answer").inputValue(), "");
  assert.equal(project.calc("human", "task", "show", "1").status, "needs_human");

  await page.getByLabel("Your answer").fill("Yes");
  await press(page, "Send answer");
  await sees(page, "#toast", "Answered T-001");
  assert.equal(project.calc("human", "task", "show", "1").status, "todo");
});

boardTest("a lost reassignment is not reported of a task that another agent has since got", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port");
  const page = await open();
  await page.locator("#card-T-001").click();
  await page.route("**/api/receipt", (route) => route.abort());
  await loseAnswer(page, "edit_task");
  await page.getByLabel("Give it to").selectOption("codex");
  await press(page, "Reassign");
  await sees(page, "#drawer [role=alert]", "did not answer");
  project.calc("gemini", "task", "claim", "1", "--force");
  await page.unroute("**/api/receipt");
  await sees(page, "#toast", "What you sent before did arrive");
  await sees(page, "#drawer dl", /Owner.*gemini/);

  await page.getByLabel("Give it to").selectOption("codex");
  await press(page, "Reassign");
  await sees(page, "#toast", "T-001 is now for codex.");
  assert.equal(project.calc("human", "task", "show", "1").owner, null);
});

boardTest("offline, a task opens with what its card knows, and fills in later", async (project, open) => {
  project.calc("human", "task", "add", "Pick a port", "--body", "Any free one", "--to", "codex");
  const page = await open();
  await project.kill();
  await sees(page, ".connection", "Offline");
  await page.locator("#card-T-001").click();
  await sees(page, "#drawer", /Pick a port.*The connection is lost.*Meant for.*codex/);
  await project.serve();
  await sees(page, "#drawer", "Any free one");
});

boardTest("without the token the page shows nothing of the store, and asks for it", async (project, open) => {
  project.env.CALC_BUS_TOKEN = "a+b&c=%41#";
  project.calc("human", "task", "add", "Confidential");
  await project.serve();
  const page = await open({}, new URL("/", project.link).href);
  assert.doesNotMatch(await page.content(), /Confidential/);
  await page.getByLabel("Link or token").fill("wrong ✓");
  await page.keyboard.press("Enter");
  await sees(page, ".gate [role=alert]", "did not accept");
  for (const pasted of [project.link, project.env.CALC_BUS_TOKEN]) {
    await page.getByLabel("Link or token").fill(pasted);
    await page.keyboard.press("Enter");
    await sees(page, ".card", "Confidential");
    await page.evaluate(() => localStorage.clear());
    await page.reload();
  }

  const linked = await open();
  assert.doesNotMatch(linked.url(), /token/);
  await linked.reload();
  await sees(linked, ".card", "Confidential");
});

boardTest("under --no-auth the page needs no token", async (project, open) => {
  await project.serve("--no-auth");
  await sees(await open(), ".connection", "Live");
});

boardTest("the routes want the token, run only the board's operations, and refuse bad input", async (project) => {
  await project.serve();
  const token = project.calc("human", "bus", "token").token;
  /** @type {(path: string, body: string, headers?: Record<string, string>) => Promise<number>} */
  const status = async (path, body, headers) => {
    const all = { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers };
    return (await fetch(new URL(`/board/api/${path}`, project.link), { method: "POST", body, headers: all })).status;
  };
  const task = '{"title": "Posted"}';
  for (const path of ["changes", "overview", "task", "diff", "land", "stop-landing", "transcript", "receipt", "run/add_task"]) {
    assert.equal(await status(path, task, { Authorization: "" }), 401, path);
    assert.equal(await status(path, task, { Origin: "http://pages.example" }), 403, path);
    assert.equal(await status(path, "{"), 400, path);
  }
  for (const operation of ["trust", "inbox", "import_from", "export", "doctor", "start_run", "finish_task", "ask", "record_landing"]) {
    assert.equal(await status(`run/${operation}`, "{}"), 404, operation);
  }
  assert.equal(await status("run/add_task", '{"title": 3}'), 400);
  assert.equal(await status("overview", JSON.stringify({ columns: Array.from({ length: 8 }, () => ({})) })), 400);
  assert.deepEqual(project.calc("human", "task", "list").tasks, []);
  assert.equal(await status("run/add_task", task), 200);
});
