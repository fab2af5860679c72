// Remakes docs/board.png from a store that is filled through the command line.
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
} finally {
  await Promise.all([browser.close(), project.remove()]);
}
