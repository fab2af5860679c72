// Compiles the native half into dist/calc.node. CALC_PROFILE=dev makes a debug build.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";

const profile = process.env.CALC_PROFILE ?? "release";
// The same selection as in calc-cli/dist, so that nothing is compiled twice.
const crates = ["--workspace", "--exclude", "calc-ffi"];
const output = execFileSync(
  "cargo",
  ["build", "--locked", "--profile", profile, ...crates, "--message-format=json-render-diagnostics"],
  { encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] },
);
const messages = output.trim().split("\n").map((line) => JSON.parse(line));
const library = messages.findLast((message) => message.target?.name === "calc_node");
mkdirSync("dist", { recursive: true });
// Writing over a library would crash any process that has it loaded.
rmSync("dist/calc.node", { force: true });
copyFileSync(library.filenames[0], "dist/calc.node");
copyFileSync("../LICENSE", "dist/LICENSE");
