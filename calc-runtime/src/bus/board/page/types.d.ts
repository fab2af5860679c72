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
  drop_task: Calc.Task;
  reopen_task: Calc.Task;
  unlock: Calc.LockList;
  add_finding: Calc.Finding;
  approve_review: Calc.Task;
  reject_review: Calc.Task;
  list_sessions: Calc.SessionList;
  show_session: Calc.SessionDetail;
  list_runs: Calc.RunList;
  usage: Calc.UsageReport;
}

/** Text, or a kind of node with one detail and its children. See markdown.rs. */
export type MarkdownNode = string | [string, string | number | boolean | null, ...MarkdownNode[]];

export interface Card extends Calc.Task {
  /** In a review, the title of the task under review. */
  subject_title?: string | null;
  /** The review of its latest round that sent it back. */
  rejected_in?: string | null;
}

export interface Column {
  status: Calc.TaskStatus;
  tasks: Card[];
  omitted: number;
}

export interface Overview {
  now: string;
  project: string;
  /** The checkout that the server was started in. */
  root: string;
  status: Calc.Status;
  /** What each handle's hooks last reported on this machine. */
  activity: Record<string, "working" | "idle" | "waiting">;
  columns: Column[];
}

export interface Detail {
  task: Calc.Task;
  /** In a review, the task under review. */
  subject: Calc.Task | null;
  after: Calc.Task[];
  /** Every round's reviews of the work, oldest first. */
  reviews: Calc.Task[];
  children: Calc.TaskList;
  dependents: Calc.TaskList;
  runs: Calc.RunList;
  /** The file and the line that each finding's location names. */
  places: Record<string, [string, number | null]>;
  landing: Landability;
}

export interface Landability {
  /** Where it would land. Null if it is not finished, has landed or has no commit. */
  branch: string | null;
  /** As it would be typed. Empty if none is set. */
  check: string;
  attempt: Attempt | null;
  output: string | null;
}

/** A landing that was started from the board. It is under way until it has a report or an error. */
export interface Attempt {
  progress: string[];
  stopping: boolean;
  report: Calc.LandingReport | null;
  error: Failure | null;
}

export interface DiffFile extends Calc.ReviewedFile {
  /** Null if it is too large to send. */
  patch: string | null;
}

export interface Diff {
  review: string | null;
  commit: string | null;
  files: DiffFile[];
  left_out: Calc.LeftOutFile[];
}

/** Some text, and the kind of syntax that it is, if any. */
export type Token = [string, string?];

export interface Line {
  sign: "+" | "-" | " " | "@" | "\\";
  text: string;
  /** Its numbers before and after the change. On the side that lacks it, that of the next line. */
  before: number;
  after: number;
  tokens?: Token[];
}

export interface Transcript {
  run: Calc.Run;
  /** Null if the output is not on this machine, or is kept from a reviewer. */
  steps: { kind: string; text: string }[] | null;
  next: number | null;
  /** What CALC saw when the run handed its work on. */
  observed: Calc.Observation | null;
}

export interface Failure {
  code: string;
  message: string;
  hint: string;
}

/** Where the person is. It is all in the address, so Back and bookmarks work. */
export interface Route {
  view: "board" | "timeline" | "messages" | "decisions" | "sessions" | "runs" | "usage" | "review";
  task?: string | undefined;
  thread?: string | undefined;
  agent?: string | undefined;
  tag?: string | undefined;
  dropped?: string | undefined;
  session?: string | undefined;
  turn?: string | undefined;
  run?: string | undefined;
  days?: string | undefined;
  /** The task or the review whose diff is shown. */
  review?: string | undefined;
  file?: string | undefined;
  /** The record or the finding to point at. */
  at?: string | undefined;
}

export type Prompt = "add" | "send" | "search" | "help" | "edit" | "drop" | "reopen" | "unlock";

export interface State {
  route: Route;
  connection: "connecting" | "live" | "lost" | "locked";
  prompt?: Prompt | undefined;
  /** What the prompt is about, if the address does not say. */
  subject?: string | undefined;
  /** The location under which the form for a finding is open. */
  findingAt?: string | undefined;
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
  sessions?: Calc.SessionList;
  session?: Calc.SessionDetail | undefined;
  turns?: Calc.SessionDetail | undefined;
  runs?: Calc.RunList;
  transcript?: Transcript | undefined;
  usage?: Calc.UsageReport;
  work?: Detail | undefined;
  diff?: Diff | undefined;
  found?: Calc.SearchResults | undefined;
}

export type Child = Node | string | number | false | null | undefined | Child[];
