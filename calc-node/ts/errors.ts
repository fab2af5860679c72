import type { ErrorCode, ErrorKind } from "./types.js";

interface Failure {
  code: ErrorCode;
  kind: ErrorKind;
  message: string;
  hint: string;
}

/** A refusal or a failure. An argument of the wrong type is a `TypeError` with the same fields. */
export class CalcError extends Error {
  override readonly name = "CalcError";
  /** What to branch on. Codes are stable; messages may be reworded. */
  readonly code: ErrorCode;
  /** The broad class of the error. */
  readonly kind: ErrorKind;
  /** The next step. */
  readonly hint: string;

  constructor({ code, kind, message, hint }: Failure) {
    super(message);
    this.code = code;
    this.kind = kind;
    this.hint = hint;
  }
}

export function wrongType(message: string): TypeError {
  const hint = "Check the types of the arguments.";
  return Object.assign(new TypeError(message), { code: "invalid_input", kind: "invalid", hint });
}

/** The error that the native half meant by what it threw. */
export function reported(thrown: unknown): unknown {
  if (!(thrown instanceof Object && "message" in thrown)) return thrown;
  const text = String(thrown.message);
  if (!text.startsWith("{")) return thrown;
  const failure: Failure & { wrong_type: boolean } = JSON.parse(text);
  return failure.wrong_type ? wrongType(failure.message) : new CalcError(failure);
}
