// Times reads in Node for `run.py`: takes a read's name a line, and answers in seconds a call.
const { createInterface } = require("node:readline");

const store = require(process.argv[2]).open(".", { agent: "codex" });
const reads = {
  show_task: () => store.showTask("T-500"),
  list_tasks: () => store.listTasks(),
  status: () => store.status(),
  digest: () => store.digest(),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const [name, calls] = line.split(" ");
  const started = performance.now();
  for (let left = Number(calls); left > 0; left--) reads[name]();
  console.log((performance.now() - started) / 1000 / Number(calls));
});
