// The web board in headless Chromium, on a store of 500 tasks and on one of 10,000, side by side.
// The smaller store has diffs of 50 lines, which fill the screen, and the larger has diffs of 5,000.
//
//     cargo build --release && CALC_BIN=target/release/calc node benches/board.mjs

import { Project, launch, newPage } from "../tests/board/stage.mjs";

/** @typedef {Awaited<ReturnType<typeof newPage>>} Page */

/** The smaller is enough to fill the columns, so both draw as many cards. */
const SIZES = [500, 10_000];
const DIFF_LINES = [50, 5000];
const ROUNDS = 20;
const TARGET = 1.5;
/** Longer than the page rests between two updates. */
const SETTLE_MS = 400;

/**
 * Waits until a frame has been drawn with this in it.
 * @param {Page} page
 * @param {string} selector
 */
function drawn(page, selector) {
  return page.evaluate(async (wanted) => {
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector(wanted));
    await new Promise((resolve) => setTimeout(resolve));
  }, selector);
}

/** @type {Record<string, (page: Page, project: Project) => Promise<unknown>>} */
const STEPS = {
  async "Load the page"(page) {
    await page.reload();
    await drawn(page, ".card");
  },
  async "`task add`, until its card is drawn"(page, project) {
    await drawn(page, `#card-${project.calc("codex", "task", "add", "One more", "--priority", "0").id}`);
  },
  async "Open a task"(page) {
    await page.evaluate(() => (location.hash = "task=T-007"));
    await drawn(page, ".detail .row");
  },
  async "Show 100 more"(page) {
    await page.evaluate(() => {
      location.hash = "";
      document.getElementById("more-todo")?.click();
    });
    await drawn(page, "#column-todo li:nth-child(150)");
  },
  async "Filter by agent"(page) {
    await page.evaluate(() => (location.hash = "agent=gemini"));
    await drawn(page, "#column-todo .empty");
  },
  async "Filter by tag"(page) {
    await page.evaluate(() => (location.hash = "tag=diff"));
    await drawn(page, "#column-review .card");
  },
  async "Open a diff, in files of 50 lines"(page, project) {
    await page.evaluate((id) => (location.hash = `review=${id}`), diffs.get(project)?.spread);
    await drawn(page, "[data-key^='spread/'] .code .keyword");
  },
  async "Open a diff, in one file"(page, project) {
    await page.evaluate((id) => (location.hash = `review=${id}`), diffs.get(project)?.single);
    await drawn(page, "[data-key^='single/'] .code .keyword");
  },
};

/** The ids of each store's two tasks in review. @type {Map<Project, { spread: string, single: string }>} */
const diffs = new Map();

/**
 * @param {Project} project
 * @param {string} folder
 * @param {number} files
 * @param {number} lines In each file.
 * @returns {string} The task's id.
 */
function submitDiff(project, folder, files, lines) {
  const { id } = project.calc("codex", "task", "add", folder, "--tag", "diff");
  project.calc("codex", "task", "claim", id);
  const text = (/** @type {number} */ file) =>
    Array.from({ length: lines }, (_, line) => `export const row${line} = format("file ${file}", ${line}); // A remark\n`).join("");
  project.commit(Object.fromEntries(Array.from({ length: files }, (_, file) => [`${folder}/${file}.ts`, text(file)])));
  project.calc("codex", "task", "submit", id);
  return id;
}

const browser = await launch();
const projects = SIZES.map(() => new Project());
try {
  const rows = Object.entries(STEPS).map(([name, step]) => ({ name, step, times: SIZES.map(() => /** @type {number[]} */ ([])) }));
  for (const [size, project] of projects.entries()) {
    project.importTasks(SIZES[size] ?? 0);
    const lines = DIFF_LINES[size] ?? 0;
    diffs.set(project, { spread: submitDiff(project, "spread", lines / 50, 50), single: submitDiff(project, "single", 1, lines) });
    await project.serve();
  }
  for (let round = 0; round < ROUNDS; round++) {
    // Taking turns spreads any drift of the machine over both sizes.
    for (const [size, project] of projects.entries()) {
      const page = await newPage(browser);
      await page.goto(project.link);
      for (const { step, times } of rows) {
        await page.waitForTimeout(SETTLE_MS);
        const started = performance.now();
        await step(page, project);
        times[size]?.push(performance.now() - started);
      }
      await page.close();
    }
  }
  console.log(`Median of ${ROUNDS} runs, in ms\n${"".padEnd(38)}${[...SIZES, "ratio"].map((cell) => String(cell).padStart(8)).join("")}`);
  for (const { name, times } of rows) {
    const [small = NaN, large = NaN] = times.map((each) => each.toSorted((one, other) => one - other)[ROUNDS / 2]);
    const cells = [small.toFixed(0), large.toFixed(0), (large / small).toFixed(2)].map((cell) => cell.padStart(8));
    console.log(name.padEnd(38) + cells.join("") + (large / small <= TARGET ? "" : "  over the target"));
  }
} finally {
  await Promise.all([browser.close(), ...projects.map((project) => project.remove())]);
}
