// Prints the digest for a new session, with the project's latest commits as a section of its own.
// The section shares the digest's budget, so the whole still fits the agent's limit.
//
//   npx tsx bootstrap-digest.ts [AGENT]

import { execFileSync } from "node:child_process";

import { CalcError, open } from "calc-collab";

function latestCommits(): string[] {
  try {
    const log = execFileSync("git", ["log", "-5", "--format=%h %s"], { stdio: "pipe" });
    return [`Latest commits\n${log}`];
  } catch {
    return []; // There is no repository, or no commit yet.
  }
}

try {
  const store = open(".", { agent: process.argv[2] });
  process.stdout.write(store.digest({ sections: latestCommits() }).text);
  for (const warning of store.takeWarnings()) console.error(`warning: ${warning}`);
} catch (error) {
  if (!(error instanceof CalcError)) throw error;
  console.error(`${error.message}. ${error.hint}`);
  process.exitCode = 1;
}
