// One copy of the classes serves both module systems, so that `instanceof` holds across them.
export { CalcError, init, inMemory, open, openNotepad, Store } from "./index.js";
export type * from "./index.js";
