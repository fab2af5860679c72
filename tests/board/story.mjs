// A morning's work by scripted agents, entered through the command line.

/** @import { Project } from "./stage.mjs" */

const DATES = `import { Account } from "./account";

/** A date as it appears in the report. */
export function formatDate(date: Date): string {
  return date.toISOString().slice(0, 10);
}

export function monthOf(date: Date): number {
  return date.getUTCMonth() + 1;
}
`;
const ZONED_DATES = DATES
  .replace("as it appears in the report. */", "in the account's time zone.\n * An account with none gets UTC.\n */")
  .replace(/formatDate.*\n.*/, `formatDate(date: Date, account: Account): string {
  const timeZone = account.timeZone ?? "UTC";
  // This locale writes the year first.
  return new Intl.DateTimeFormat("en-CA", { timeZone }).format(date);`);

/** An address for each view of the whole story, and something that shows once it is drawn. */
export const PLACES = {
  "view=board": ".card",
  "task=T-001": "#drawer .finding",
  "task=T-004": ".asking",
  "task=T-002": ".criterion",
  "review=T-009": ".verdict-form",
  "review=T-001-R": ".under .finding",
  "review=T-014": ".landing",
  "view=timeline": ".entry",
  "view=messages&thread=M-004": ".bubble",
  "view=decisions": ".decision",
  "view=sessions&session=S-001&turn=1": ".step",
  "view=runs&run=R-001": ".transcript .step",
  "view=usage": ".usage table",
};

/** @param {Project} project */
export function tellStory(project) {
  const end = Date.now();
  /** @type {(minutesAgo: number, agent: string, ...words: string[]) => void} */
  const at = (minutesAgo, agent, ...words) => {
    project.env.CALC_NOW = new Date(end - minutesAgo * 60_000).toISOString();
    project.calc(agent, ...words);
    delete project.env.CALC_NOW;
  };
  /** @type {(title: string, ...options: string[]) => void} */
  const add = (title, ...options) => at(190, "human", "task", "add", title, ...options);

  project.commit({ "src/dates.ts": DATES });
  at(190, "human", "objective", "Ship CSV export for the monthly report");
  add("Draft the spec for CSV export", "--tag", "spec", "--file", "SPEC.md");
  add("Build the export endpoint", "--tag", "api", "--after", "1", "--priority", "1", "--criterion", "Memory stays flat at any size",
    "--criterion", "Only the account's owner can export", "--body",
    "## Shape\n\n`GET /reports/:month.csv` **streams** the rows.\n\n- One row for each invoice\n- Amounts in minor units\n\n```\nid,date,amount\n```");
  add("Add the Export button to the report page", "--tag", "ui", "--after", "2", "--to", "claude");
  add("Choose how long exports are kept", "--tag", "policy", "--priority", "1", "--after", "1", "--body", "Finished files sit in the bucket until a job removes them.");
  add("Quote cells that start a formula", "--tag", "security", "--priority", "0");
  add("Survey how spreadsheets read UTF-8", "--tag", "research");
  add("Load-test with two million rows", "--tag", "perf", "--after", "2");
  add("Email a link when a long export ends", "--tag", "api");
  add("Format dates in the account's time zone", "--tag", "api", "--criterion", "Dates match the account's invoices");
  add("Document the export in the help centre", "--tag", "docs", "--priority", "3");
  add("Index invoices by month", "--tag", "db");

  at(180, "claude", "task", "claim", "1");
  project.write("SPEC.md", "Any user exports the report, which is built in memory.\n");
  at(165, "claude", "task", "submit", "1", "--summary", "First draft. I kept it to the simplest flow.");
  at(150, "codex", "review", "finding", "T-001-R", "--severity", "blocker", "--location", "SPEC.md:1",
    "--evidence", "Two million rows do not fit in memory", "--fix", "Stream the rows");
  at(149, "codex", "review", "reject", "T-001-R");
  project.write("SPEC.md", "An account's owner exports the report, which is streamed.\n");
  at(135, "claude", "task", "submit", "1", "--summary", "Rows are streamed, and only the owner may export.");
  at(125, "codex", "review", "approve", "T-001-R2");
  at(122, "claude", "decide", "Build each export in memory", "--why", "It is the least code.");
  at(121, "claude", "decide", "Stream exports row by row", "--why", "The largest report does not fit in memory.", "--supersedes", "D-001", "--file", "src/export.ts");
  at(120, "claude", "checkout", "--summary", "The spec passed review.", "--wrote", "SPEC.md", "--next", "Build the endpoint, T-002.", "--to", "codex");

  at(110, "codex", "task", "claim", "11");
  project.write("db/012.sql", "create index on invoices (month);\n");
  at(95, "codex", "task", "done", "11", "--wrote", "db/012.sql", "--summary", "The month's query now uses the index.");
  at(90, "codex", "task", "claim", "8");
  at(85, "codex", "task", "block", "8", "The mail provider has not verified our domain yet");
  at(70, "gemini", "task", "claim", "4");
  at(42, "gemini", "task", "escalate", "4", "Exports hold billing data. Keep them for 24 hours or 30 days?");
  at(60, "codex", "task", "claim", "9");
  project.write("src/dates.ts", ZONED_DATES);
  project.write("tests/test_dates.py", 'def test_new_year(report):\n    assert report(zone="Asia/Tokyo").first_date == "2027-01-01"\n');
  at(31, "codex", "task", "submit", "9", "--summary", "Dates follow the account's zone.");
  at(30, "codex", "task", "claim", "5");
  at(24, "codex", "task", "handover", "5", "--to", "claude");
  at(22, "codex", "task", "claim", "2");
  at(20, "gemini", "task", "claim", "6");
  at(18, "gemini", "decide", "Start each file with a byte order mark", "--why", "Without it, accented names open garbled.");

  at(17, "claude", "ask", "codex", "Do you escape cells in the writer, or should I?", "--task", "5");
  at(15, "codex", "reply", "M-001", "You should. The writer takes finished strings, in src/export.ts.");
  at(12, "gemini", "discover", "Some spreadsheets split on semicolons when the locale is German.");
  at(9, "codex", "lock", "src/export.ts");
  at(6, "codex", "ask", "human", "May I add a dependency for streaming CSV?", "--task", "2");
  at(3, "claude", "lock", "src/cells.ts", "--ttl", "15m");
}

/** Sub-tasks, a session that hooks record, and an orchestrated task that is ready to land. @param {Project} project */
export async function tellTheRest(project) {
  project.calc("codex", "task", "add", "Write rows as they are read", "--parent", "2");
  project.calc("codex", "task", "add", "Refuse other accounts", "--parent", "2");
  project.calc("codex", "task", "done", "12", "--no-evidence", "The writer already does");

  project.hook("claude", "SessionStart", { source: "startup" });
  project.hook("claude", "UserPromptSubmit", { prompt: "Quote any cell that could start a formula. Do not change the writer." });
  project.hook("claude", "PostToolUseFailure", { tool_name: "Bash", tool_input: { command: "npm test" }, error: "Exit code 1\nFAIL cells: a tab is not quoted" });
  project.hook("claude", "Stop", { last_assistant_message: "Cells that start with `=`, `+` or `@` are quoted. A leading **tab** is still to do." });

  project.calc("human", "task", "add", "Name the file after its month", "--to", "claude");
  const result = { type: "result", subtype: "success", result: "Added `name.js`.", total_cost_usd: 0.14, usage: { input_tokens: 18_200, output_tokens: 640 } };
  project.write("../result", `${JSON.stringify(result)}\n`);
  project.useAgents({
    claude: `echo 'export const name = (month) => "report-" + month + ".csv";' > name.js; echo "Writing name.js"; cat "$HOME/result"`,
    codex: `calc review approve "$CALC_TASK" --summary "The name sorts by month."`,
  }, "echo '12 tests passed'");
  project.calc("human", "trust", "--yes");
  await project.orchestrate("--task", "14");
}
