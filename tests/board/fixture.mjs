// What every test starts from, and what must hold at the end of each.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Project, launch, newPage } from "./stage.mjs";

/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/**
 * A test with an empty project. `open` starts the server if need be, and loads the board.
 * It fails if the page throws, breaks its security policy, or asks another host for anything.
 * @param {string} name
 * @param {(project: Project, open: (options?: BrowserContextOptions, link?: string) => Promise<Page>) => Promise<void>} body
 */
export function boardTest(name, body) {
  test(name, async (context) => {
    const project = new Project();
    /** @type {string[]} */
    const faults = [];
    context.after(() => project.remove());
    await body(project, async (options, link) => {
      if (!project.link) await project.serve();
      const page = await newPage(browser, options);
      context.after(() => page.close());
      page.on("pageerror", (error) => faults.push(String(error.stack)));
      page.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
      page.on("request", (request) => new URL(request.url()).host === new URL(project.link).host || faults.push(request.url()));
      await page.goto(link ?? project.link);
      await page.locator(".team, .gate").waitFor();
      return page;
    });
    assert.deepEqual(faults, []);
  });
}

/**
 * Waits until something in `scope` has this text.
 * @param {Page | Locator} scope
 * @param {string} selector
 * @param {string | RegExp} text
 */
export function sees(scope, selector, text) {
  return scope.locator(selector).filter({ hasText: text }).first().waitFor();
}

/** @param {Page} page */
export function focusedId(page) {
  return page.evaluate(() => document.activeElement?.id);
}

/**
 * The server gets the next such write and stores it, but its answer never reaches the page.
 * @param {Page} page
 * @param {string} operation
 */
export function loseAnswer(page, operation) {
  return page.route(`**/run/${operation}`, async (route) => {
    await route.fetch();
    await route.abort();
  }, { times: 1 });
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}
