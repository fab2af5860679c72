// A sealed project, its `calc serve`, and a browser: for the tests, the benchmark and the screenshot.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

/** @import { ChildProcess } from "node:child_process" */
/** @import { Browser, BrowserContextOptions } from "playwright-core" */

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const CALC = resolve(process.env.CALC_BIN ?? join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug/calc"));

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium-headless-shell", "chromium"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = candidates.find((path) => existsSync(path));
  assert(executablePath, "Chromium is not installed. `tests/run --full` installs it.");
  return chromium.launch({
    executablePath,
    ignoreDefaultArgs: ["--hide-scrollbars"],
    // Chromium has no sandbox for root.
    chromiumSandbox: process.getuid?.() !== 0,
    args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

export class Project {
  #scratch = realpathSync(mkdtempSync(join(tmpdir(), "calc-board-")));
  /** @type {ChildProcess | undefined} */
  #server;
  folder = join(this.#scratch, "reports");
  /** @type {Record<string, string | undefined>} */
  env = { PATH: `${dirname(CALC)}${delimiter}${process.env.PATH}`, HOME: this.#scratch, GIT_CONFIG_NOSYSTEM: "1" };
  /** The board's address, with the token. */
  link = "";

  constructor() {
    mkdirSync(this.folder);
    writeFileSync(join(this.#scratch, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    this.git("init", "-q", "-b", "main");
    this.git("commit", "-q", "--allow-empty", "-m", "Start");
    this.calc("human", "init");
  }

  /** @param {string[]} words */
  git(...words) {
    return execFileSync("git", words, { cwd: this.folder, env: this.env, encoding: "utf8" }).trim();
  }

  /** @param {Record<string, string>} files */
  commit(files) {
    for (const [path, text] of Object.entries(files)) this.write(path, text);
    this.git("add", "--", ...Object.keys(files));
    this.git("commit", "-q", "-m", "Change files");
  }

  /**
   * Makes each agent a shell script. A script can leave files for the test in `$HOME`.
   * @param {Record<string, string>} scripts
   * @param {string} [check] A line of shell.
   */
  useAgents(scripts, check) {
    const agents = Object.entries(scripts).map(([name, script]) => [name, { command: ["sh", "-c", `cat >/dev/null; ${script}`] }]);
    const orchestrator = check ? { check: ["sh", "-c", check] } : {};
    this.write(".context/agents.yaml", JSON.stringify({ agents: Object.fromEntries(agents), routing: [], orchestrator }));
  }

  /** Resolves when the orchestrator has nothing left to do. @param {string[]} options */
  async orchestrate(...options) {
    const orchestrator = spawn(CALC, ["orchestrate", "--until", "2m", ...options], { cwd: this.folder, env: this.env, stdio: "ignore" });
    assert.deepEqual(await once(orchestrator, "exit"), [0, null]);
  }

  /**
   * @param {string[]} words
   * @param {string} [input]
   */
  #run(words, input = "") {
    return execFileSync(CALC, words, { cwd: this.folder, env: this.env, input, encoding: "utf8", maxBuffer: Infinity, stdio: "pipe" });
  }

  /**
   * @param {string} agent
   * @param {string[]} words
   * @returns {any} What `--json` prints.
   */
  calc(agent, ...words) {
    return JSON.parse(this.#run(["--json", "--as", agent, ...words]));
  }

  /**
   * @param {string} cli
   * @param {string} event
   * @param {object} [fields]
   */
  hook(cli, event, fields) {
    this.#run(["hook", cli], JSON.stringify({ session_id: `${cli}-one`, cwd: this.folder, hook_event_name: event, ...fields }));
  }

  /**
   * @param {string} path
   * @param {string} text
   */
  write(path, text) {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    // In one step, since the server may read it at any moment.
    writeFileSync(join(this.#scratch, "staged"), text);
    renameSync(join(this.#scratch, "staged"), join(this.folder, path));
  }

  /** @param {string} path */
  delete(path) {
    rmSync(join(this.folder, path));
  }

  /** Each has a 200-byte body, three in ten are closed, and every fourth waits on the one before. @param {number} count */
  importTasks(count) {
    const lines = Array.from({ length: count }, (_, index) => JSON.stringify({
      id: `b-${index + 1}`,
      title: `Task number ${index + 1}`,
      description: "word ".repeat(40),
      status: index % 10 < 3 ? "closed" : "open",
      dependencies: index % 4 === 3 ? [{ depends_on_id: `b-${index}`, type: "blocks" }] : [],
    }));
    this.write("issues.jsonl", lines.join("\n"));
    this.calc("human", "import", "issues.jsonl");
  }

  /** Starts the server, on the port that it had before if it had one. @param {string[]} options */
  async serve(...options) {
    const address = this.link ? new URL(this.link).host : "127.0.0.1:0";
    const words = ["--json", "serve", "--http", address, "--ws", "127.0.0.1:0", ...options];
    const server = spawn(CALC, words, { cwd: this.folder, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.#server = server;
    const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    this.link = JSON.parse(line).board;
    assert(this.link, line);
  }

  async kill() {
    if (this.#server?.kill("SIGKILL")) await once(this.#server, "exit");
    this.#server = undefined;
  }

  async remove() {
    await this.kill();
    rmSync(this.#scratch, { recursive: true, maxRetries: 3 });
  }
}

/**
 * A tab of a browser that has never seen the board.
 * @param {Browser} browser
 * @param {BrowserContextOptions} [options]
 */
export function newPage(browser, options) {
  return browser.newPage({ viewport: { width: 1440, height: 860 }, locale: "en-GB", timezoneId: "UTC", ...options });
}
