// Runs scenario steps through the Node methods: a request a line in, an answer a line out.
import { createInterface } from "node:readline";

import { CalcError, inMemory, open } from "../../../calc-node/dist/index.mjs";

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

const store = process.argv[2] === "--memory" ? inMemory() : open(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  const { as, method, input, positional } = JSON.parse(line);
  const named = Object.entries(input).filter(([name]) => !positional.includes(name));
  const options = Object.fromEntries(named.map(([name, value]) => [camel(name), value]));
  try {
    const result = await store.actingAs(as)[method](...positional.map((name) => input[name]), options);
    console.log(JSON.stringify({ result }));
  } catch (error) {
    if (!(error instanceof CalcError)) throw error;
    const { code, message, hint } = error;
    console.log(JSON.stringify({ error: { code, message, hint } }));
  }
}
