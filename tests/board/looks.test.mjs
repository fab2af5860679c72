import assert from "node:assert/strict";
import axe from "axe-core";

import { boardTest } from "./fixture.mjs";
import { PLACES, tellStory, tellTheRest } from "./story.mjs";

/** Axe takes any link to a `#` that is scrolled out of view for a skip link, and here those are the page's addresses. */
const AXE_OPTIONS = { preload: false, resultTypes: ["violations"], rules: { "skip-link": { enabled: false } } };

boardTest("axe finds no fault in light or dark, and a phone needs no sideways scrolling", async (project, open) => {
  tellStory(project);
  await tellTheRest(project);
  const backgrounds = new Set();
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    const page = await open({ colorScheme, reducedMotion: "reduce" });
    await page.evaluate(axe.source);
    const audit = async (/** @type {string} */ place) => {
      const { violations } = /** @type {axe.AxeResults} */ (await page.evaluate(`axe.run(${JSON.stringify(AXE_OPTIONS)})`));
      const faults = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`));
      assert.deepEqual(faults, [], `${place}, ${colorScheme}`);
    };
    const visitAll = async (/** @type {(place: string) => Promise<void>} */ look) => {
      for (const [place, selector] of Object.entries(PLACES)) {
        await page.evaluate((hash) => (location.hash = hash), place);
        await page.locator(selector).first().waitFor();
        await look(place);
      }
    };
    await visitAll(audit);
    for (const key of ["n", "m", "/", "?"]) {
      await page.keyboard.press(key);
      await audit(key);
      await page.keyboard.press("Escape");
    }
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    backgrounds.add(await background());
    await page.getByRole("button", { name: /^Theme/ }).click();
    assert.equal(await background(), [...backgrounds][0], "the button's first step is to light");
    if (colorScheme === "light") continue;

    await page.setViewportSize({ width: 390, height: 740 });
    await visitAll(async (place) => {
      const tooWide = await page.locator("html, main, dialog[open]").evaluateAll((all) =>
        all.filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.tagName));
      assert.deepEqual(tooWide, [], place);
    });
  }
  assert.equal(backgrounds.size, 2);
});
