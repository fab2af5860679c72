import { fileURLToPath } from "node:url";

import { attempt, checkOptions, write } from "./caller.js";
import { native } from "./native.js";
import { Operations } from "./operations.js";
import type { CalcEvent, EventPage, ListEventsOptions, Span } from "./types.js";

/** Who is acting. */
export interface ActorOptions {
  /** The default is found as the `calc` command finds it. */
  agent?: string | undefined;
  /** Acts as one session of the agent, with a handle of its own. */
  session?: string | undefined;
}

/** The options of `open` and `init`. */
export interface OpenOptions extends ActorOptions {
  /** How long a write waits for other writers. The default is ten seconds. */
  lockWait?: Span | undefined;
}

/** The options of `inMemory`. */
export interface InMemoryOptions extends ActorOptions {
  /** The text of an `agents.yaml`. */
  config?: string | undefined;
  /** A folder in which to check commits and files. */
  project?: string | URL | undefined;
}

/** The options of `events`. */
export type EventsOptions = Pick<ListEventsOptions, "topics" | "after" | "since" | "signal">;

/** A store, as used by one actor. Every call sees what other processes have written. */
export class Store extends Operations {
  /** The name that this handle acts under. */
  get agent(): string {
    return this.handle.agent();
  }

  /** The same store, as somebody else. */
  actingAs(agent: string, options: Pick<ActorOptions, "session"> = {}): Store {
    checkOptions(options);
    return this.#vary({ actingAs: { ...options, agent } });
  }

  /** A handle for one write that is safe to repeat: a repeat gets the first result. */
  withIdempotencyKey(key: string): Store {
    return this.#vary({ idempotencyKey: key });
  }

  /** Follows events without end, from this call on unless `after` or `since` is given. */
  events(options: EventsOptions = {}): AsyncGenerator<CalcEvent, never, undefined> {
    checkOptions(options);
    const { signal, ...query } = options;
    const limit = query.after === undefined && query.since === undefined ? 0 : undefined;
    return this.#follow(this.call("list_events", { limit }, query), query, signal);
  }

  async *#follow(
    first: EventPage,
    query: EventsOptions,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<CalcEvent, never, undefined> {
    for (let page = first; ; ) {
      for (const event of page.events) {
        signal?.throwIfAborted();
        yield event;
      }
      page = await this.listEvents({ ...query, after: page.cursor, wait: "24h", signal });
    }
  }

  #vary(variation: object): Store {
    return new Store(attempt(() => this.handle.vary(write(variation))));
  }
}

function start(mode: string, place: string | URL | undefined, options: object): Store {
  const path = place instanceof URL ? fileURLToPath(place) : place;
  return new Store(attempt(() => new native.Handle(write({ mode, path }, options))));
}

/**
 * Opens the store of the project that holds `path`, from any subfolder or worktree.
 * Relative paths in operations start at `path` too.
 */
export function open(path: string | URL = ".", options: OpenOptions = {}): Store {
  return start("open", path, options);
}

/** Like `open`, after doing what `calc init` does. It is safe to repeat. */
export function init(path: string | URL = ".", options: OpenOptions = {}): Store {
  return start("init", path, options);
}

/** A handle for the notepad methods alone, in a project that need not have a store. */
export function openNotepad(path: string | URL = ".", options: ActorOptions = {}): Store {
  return start("notepad", path, options);
}

/** An empty store that lasts as long as its handles. */
export function inMemory(options: InMemoryOptions = {}): Store {
  checkOptions(options);
  const { project, ...rest } = options;
  return start("memory", project, rest);
}
