// Remakes the pictures in docs/board.md from a store that is filled through the command line.
//
//     cargo build && node tests/board/screenshot.mjs

import { join } from "node:path";

import { Project, ROOT, launch, newPage } from "./stage.mjs";
import { tellStory } from "./story.mjs";

const [browser, project] = [await launch(), new Project()];
try {
  tellStory(project);
  await project.serve();
  const page = await newPage(browser, { viewport: { width: 1440, height: 720 } });
  await page.goto(project.link);
  await page.locator(".card").first().waitFor();
  await page.screenshot({ path: join(ROOT, "docs/board.png") });

  project.calc("human", "review", "finding", "9", "--severity", "major", "--location", "src/dates.ts:7",
    "--evidence", "An empty `timeZone` gets past `??`, and the formatter throws.", "--fix", "Treat an empty zone as none.");
  await page.evaluate(() => (location.hash = "review=T-009"));
  await page.locator(".under .finding").waitFor();
  await page.setViewportSize({ width: 1440, height: 620 });
  await page.screenshot({ path: join(ROOT, "docs/board-review.png") });
} finally {
  await Promise.all([browser.close(), project.remove()]);
}
