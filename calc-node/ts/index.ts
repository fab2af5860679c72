export { CalcError } from "./errors.js";
export { init, inMemory, open, openNotepad, Store } from "./store.js";
export type { ActorOptions, EventsOptions, InMemoryOptions, OpenOptions } from "./store.js";
export type * from "./types.js";
