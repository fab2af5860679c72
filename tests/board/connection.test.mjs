import assert from "node:assert/strict";

import { boardTest, sees } from "./fixture.mjs";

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

boardTest("sending again after a lost answer adds nothing twice", async (project, open) => {
  const page = await open();
  await page.route("**/run/add_task", async (route) => {
    await route.fetch();
    await route.abort();
  }, { times: 1 });
  await page.keyboard.press("n");
  await page.keyboard.type("Once\n");
  await sees(page, "#prompt [role=alert]", "the server did not answer");
  await page.keyboard.press("Enter");
  await sees(page, "#toast", "Added T-001.");
  assert.equal(project.calc("human", "task", "list").tasks.length, 1);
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
  for (const path of ["changes", "overview", "task", "run/add_task"]) {
    assert.equal(await status(path, task, { Authorization: "" }), 401, path);
    assert.equal(await status(path, task, { Origin: "http://pages.example" }), 403, path);
    assert.equal(await status(path, "{"), 400, path);
  }
  for (const operation of ["trust", "inbox", "import_from", "export", "doctor", "start_run", "finish_task", "ask"]) {
    assert.equal(await status(`run/${operation}`, "{}"), 404, operation);
  }
  assert.equal(await status("run/add_task", '{"title": 3}'), 400);
  assert.equal(await status("overview", JSON.stringify({ columns: Array.from({ length: 8 }, () => ({})) })), 400);
  assert.deepEqual(project.calc("human", "task", "list").tasks, []);
  assert.equal(await status("run/add_task", task), 200);
});
