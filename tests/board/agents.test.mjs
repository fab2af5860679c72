import assert from "node:assert/strict";

import { boardTest, sees } from "./fixture.mjs";

/** Each CLI's events for a prompt, an approval dialog and the end of a turn. */
const EVENTS = {
  claude: { prompt: "UserPromptSubmit", dialog: ["Notification", { notification_type: "permission_prompt" }], stop: "Stop" },
  codex: { prompt: "UserPromptSubmit", dialog: ["PermissionRequest", { tool_name: "Bash", tool_input: { command: "make" } }], stop: "Stop" },
  gemini: { prompt: "BeforeAgent", dialog: ["Notification", { notification_type: "ToolPermission" }], stop: "AfterAgent" },
};

boardTest("each agent's state follows its hooks, and an approval dialog needs the person", async (project, open) => {
  const page = await open();
  const clis = Object.entries(EVENTS);
  const allAre = (/** @type {string | RegExp} */ words) =>
    Promise.all(clis.map(([cli]) => sees(page, `.member[data-key=${cli}] .condition`, words)));
  await allAre("not seen yet");
  for (const [cli, { prompt }] of clis) {
    project.hook(cli, "SessionStart", { source: "startup" });
    project.hook(cli, prompt, { prompt: "Go" });
  }
  await allAre("working");
  for (const [cli, { dialog }] of clis) project.hook(cli, String(dialog[0]), Object(dialog[1]));
  await allAre("waiting for approval");
  assert.equal(await page.locator("#column-needs_human .card", { hasText: "waits for approval" }).count(), 3);
  assert.equal(await page.title(), "(3) reports · CALC");
  for (const [cli, { stop }] of clis) project.hook(cli, stop);
  await allAre("idle");
  await sees(page, "#column-needs_human", "Nothing waits for you");
  for (const [cli] of clis) project.hook(cli, "SessionEnd", { reason: "other" });
  await allAre(/^seen /);
});

boardTest("a session shows its recap and its turns, with what CALC saw, until a blind review hides it", async (project, open) => {
  project.calc("human", "task", "add", "Quote cells");
  project.hook("claude", "SessionStart", { source: "startup" });
  project.calc("claude", "task", "claim", "1");
  project.hook("claude", "UserPromptSubmit", { prompt: "Quote the walrus cells" });
  project.hook("claude", "PostToolUseFailure", { tool_name: "Bash", tool_input: { command: "npm test" }, error: "Exit code 1\nFAIL tabs" });
  project.hook("claude", "Stop", { last_assistant_message: "All **done**." });
  const page = await open();
  await page.getByRole("link", { name: "Sessions" }).click();
  await page.locator("#session-S-001").click();
  await sees(page, ".recap", /The person asked.*Quote the walrus cells.*CALC saw.*npm test.*failed/s);
  await page.getByRole("link", { name: "Read its 1 turn" }).click();
  await sees(page, ".steps", /walrus.*npm test.*exit status 1.*All done/s);

  project.write("cells.js", "quoted\n");
  project.calc("claude", "task", "submit", "1");
  await sees(page, "main [role=alert]", "still blind");
  assert.doesNotMatch(await page.locator("main").innerText(), /walrus/);
});

boardTest("a run's output arrives while it runs, and its tokens are under Usage", async (project, open) => {
  const result = { type: "result", subtype: "success", result: "Wrote it.", total_cost_usd: 0.25, usage: { input_tokens: 1200, output_tokens: 34 } };
  project.write("../result", `${JSON.stringify(result)}\n`);
  project.useAgents({
    claude: 'echo "Reading the task"; while [ ! -e "$HOME/go" ]; do sleep 0.1; done; echo work > work.txt; echo "Second line"; cat "$HOME/result"',
    codex: 'while [ ! -e "$HOME/review" ]; do sleep 0.1; done; calc review approve "$CALC_TASK"',
  });
  project.calc("human", "trust", "--yes");
  project.calc("human", "task", "add", "Do the work", "--to", "claude");
  const orchestrated = project.orchestrate();
  try {
    const page = await open();
    await page.getByRole("link", { name: "Runs" }).click();
    await page.locator("#run-R-001").click();
    await sees(page, ".pane", /R-001running.*Reading the task/s);
    project.write("../go", "");
    await sees(page, ".pane", /finished.*blind/s);
    assert.doesNotMatch(await page.locator("main").innerText(), /Wrote it|Second line/);
    project.write("../review", "");
    await sees(page, ".pane", /Reading the task.*Second line.*CALC saw: changed .work\.txt/s);
    assert.equal((await page.locator(".transcript").innerText()).split("Reading the task").length, 2);

    await page.getByRole("link", { name: "Usage" }).click();
    await sees(page, "[data-key=Agent]", /claude.*1,234.*\$0\.25/);
    await sees(page, "[data-key=Task]", /T-001.*1,234/);
  } finally {
    for (const file of ["../go", "../review"]) project.write(file, "");
    await orchestrated;
  }
});
