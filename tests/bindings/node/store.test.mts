// What is particular to Node. It is TypeScript, so that it tests the declarations too.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";

import { CalcError, init, inMemory, open, openNotepad, type Task } from "calc-collab";

const require = createRequire(import.meta.url);

test("ESM and CommonJS share one set of classes", () => {
  assert.equal(require("calc-collab").CalcError, CalcError);
  const task: Task = inMemory({ agent: "codex" }).addTask("Review the PRD", { tags: ["review"] });
  assert.deepEqual([task.id, task.tags, task.created_by], ["T-001", ["review"], "codex"]);
});

test("errors carry a code", async () => {
  const store = inMemory({ agent: "codex" });
  assert.throws(() => store.showTask("7"), CalcError);
  assert.throws(() => store.send("codx", "Hi"), { code: "unknown_agent", hint: /codex/ });
  await assert.rejects(store.inbox({ wait: "1ms" }), { code: "timed_out", kind: "timed_out" });
});

test("wrong types and bad values fail to compile, and throw", async () => {
  const store = inMemory({ agent: "codex" });
  const wrongType = { name: "TypeError", code: "invalid_input" };
  const badValue = { name: "CalcError", code: "invalid_input" };
  // @ts-expect-error
  assert.throws(() => store.addTask(5), { ...wrongType, message: /title/ });
  // @ts-expect-error
  assert.throws(() => store.addTask(), wrongType);
  // @ts-expect-error
  assert.throws(() => store.addTask("A", "review"), wrongType);
  // @ts-expect-error
  assert.throws(() => store.addTask("A", { body: () => "B" }), wrongType);
  // @ts-expect-error
  assert.throws(() => open(5), wrongType);
  // @ts-expect-error
  await assert.rejects(store.lock("a.rs"), wrongType);
  // @ts-expect-error
  assert.throws(() => store.addTask("A", { tag: "x" }), { ...badValue, message: /tag/ });
  // @ts-expect-error
  assert.throws(() => store.listTasks({ status: "doign" }), { ...badValue, message: /doing/ });
  assert.throws(() => store.addTask("A", { priority: NaN }), wrongType);
  assert.throws(() => store.setAgentStatus({ unavailableUntil: new Date("soon") }), wrongType);
  assert.throws(() => store.addTask("\ud800"), badValue);
  assert.deepEqual(store.listTasks().tasks, []);
});

test("waits leave the event loop and the thread pool free, and can be aborted", async () => {
  const store = inMemory({ agent: "codex" });
  const gemini = store.actingAs("gemini");
  const stops = Array.from({ length: 16 }, () => new AbortController());
  const idle = Promise.allSettled(stops.map(({ signal }) => gemini.inbox({ wait: "1h", signal })));
  const inbox = store.inbox({ wait: "1h" });
  await sleep(100);
  await readFile(new URL(import.meta.url));
  gemini.send("codex", "Ready");
  assert.equal((await inbox).messages[0]?.text, "Ready");
  stops.forEach((stop) => stop.abort());
  const reasons = (await idle).map((wait) => wait.status === "rejected" && wait.reason.name);
  assert.deepEqual(new Set(reasons), new Set(["AbortError"]));
});

test("a signal that is already aborted changes nothing", async () => {
  const store = inMemory({ agent: "codex" });
  await assert.rejects(store.lock(["a.rs"], { signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.deepEqual(store.listLocks().locks, []);
});

test("events are an async iterator", async () => {
  const store = inMemory({ agent: "codex" });
  store.publish("build.old", 0);
  const stop = new AbortController();
  const events = store.events({ topics: ["build.*"], signal: stop.signal });
  store.publish("build.step", { camelKey: 1 });
  const seen: unknown[] = [];
  const follow = async () => {
    for await (const event of events) {
      if (seen.push(event.payload) === 1) store.publish("build.step", null);
      else setTimeout(() => stop.abort(), 50);
    }
  };
  await assert.rejects(follow, { name: "AbortError" });
  assert.deepEqual(seen, [{ camelKey: 1 }, null]);
});

test("a notepad needs no store", (context) => {
  const folder = mkdtempSync(join(tmpdir(), "calc-"));
  context.after(() => rmSync(folder, { recursive: true }));
  openNotepad(folder, { agent: "codex" }).newNotepad("Retry policy");
  assert.equal(openNotepad(folder).checkNotepad().title, "Retry policy");
  assert.throws(() => open(folder), { code: "no_store" });
});

test("a worker shares a store on disk, and can be ended in mid-wait", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "calc-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const store = init(pathToFileURL(folder), { agent: "codex", lockWait: "5m" });
  const source = `
    const [library, folder] = require("node:worker_threads").workerData;
    const store = require(library).open(folder, { agent: "claude" });
    store.inbox({ wait: "1h" });
    store.send("codex", "Anyone there?");`;
  const workerData = [require.resolve("calc-collab"), folder];
  const worker = new Worker(source, { eval: true, workerData });
  assert.equal((await store.inbox({ wait: "5m" })).messages[0]?.from, "claude");
  await worker.terminate();
  const once = store.withIdempotencyKey("one");
  assert.equal(once.send("claude", "Yes").id, once.send("claude", "Yes").id);
  await sleep(300);
  assert.equal(store.showMessage("M-002").state, "queued");
});
