// What the server sends. The records' types are generated from the Rust ones.

import type * as Calc from "../../../../../calc-node/ts/types.js";

export type * from "../../../../../calc-node/ts/types.js";

/** Each operation that the board may run, with its result. */
export interface Operations {
  show_task: Calc.Task;
  log: Calc.Log;
  list_messages: Calc.MessageList;
  show_thread: Calc.MessageList;
  list_decisions: Calc.DecisionList;
  search: Calc.SearchResults;
  add_task: Calc.Task;
  edit_task: Calc.Task;
  answer_task: Calc.Task;
  comment_on_task: Calc.Task;
  dismiss_concern: Calc.Concern;
  send: Calc.Message;
  reply: Calc.Message;
  mark_delivered: Calc.MessageList;
}

export interface Column extends Calc.TaskList {
  status: Calc.TaskStatus;
}

export interface Overview {
  now: string;
  project: string;
  status: Calc.Status;
  /** What each handle's hooks last reported on this machine. */
  activity: Record<string, "working" | "idle" | "waiting">;
  /** Messages to the person that were not marked as read. */
  unread: Calc.MessageList;
  columns: Column[];
}

export interface Detail {
  task: Calc.Task;
  /** The tasks that it waits for, and those of its reviews. */
  related: Calc.Task[];
  dependents: Calc.TaskList;
}

export interface Failure {
  code: string;
  message: string;
  hint: string;
}

/** Where the person is. It is all in the address, so Back and bookmarks work. */
export interface Route {
  view: "board" | "timeline" | "messages" | "decisions";
  task?: string | undefined;
  thread?: string | undefined;
  agent?: string | undefined;
  tag?: string | undefined;
  dropped?: string | undefined;
}

export type Prompt = "add" | "send" | "search" | "help";

export interface State {
  route: Route;
  connection: "connecting" | "live" | "lost" | "locked";
  prompt?: Prompt | undefined;
  /** How many rows to fetch of each list that was made longer. */
  limits: Record<string, number>;
  /** Why a part of the page could not be read, or a form was refused, by its name. */
  failures: Record<string, Failure | undefined>;
  /** The forms whose request is under way. */
  sending: Set<string>;
  /** News for the person that came with a write. */
  warnings: string[];
  overview?: Overview;
  detail?: Detail | undefined;
  log?: Calc.Log;
  messages?: Calc.MessageList;
  thread?: Calc.MessageList | undefined;
  decisions?: Calc.DecisionList;
  found?: Calc.SearchResults | undefined;
}

export type Child = Node | string | number | false | null | undefined | Child[];
