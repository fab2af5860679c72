import { CalcError, reported, wrongType } from "./errors.js";
import { type Handle, native } from "./native.js";
import type { Abortable } from "./types.js";

/** Refuses what `JSON.stringify` would silently drop or turn into null. */
function checked(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const isLost =
    ["function", "symbol", "bigint"].includes(typeof value) ||
    (typeof value === "number" && !Number.isFinite(value)) ||
    (value === null && this[key] instanceof Date) ||
    value instanceof Map ||
    value instanceof Set;
  if (isLost) throw wrongType(`${key}: ${String(this[key])} cannot be stored`);
  return value;
}

export function checkOptions(options: unknown): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw wrongType("the options must be an object");
  }
}

/** Arguments as JSON, under the names that the native half knows. */
export function write(given: object, options: object = {}): string {
  checkOptions(options);
  const fields: Record<string, unknown> = Object.create(null);
  for (const [name, value] of [...Object.entries(options), ...Object.entries(given)]) {
    fields[name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)] = value;
  }
  return JSON.stringify(fields, checked);
}

export function attempt<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    throw reported(thrown);
  }
}

export class Caller {
  /** @internal */
  constructor(/** @internal */ protected readonly handle: Handle) {}

  /** @internal */
  protected call<T>(name: string, given: object, options?: object): T {
    const input = write(given, options);
    return JSON.parse(attempt(() => this.handle.call(name, input)));
  }

  /** @internal */
  protected async wait<T>(name: string, given: object, options: Abortable = {}): Promise<T> {
    checkOptions(options);
    const { signal, ...rest } = options;
    signal?.throwIfAborted();
    const stop = new native.Stop();
    const abort = () => stop.stop();
    signal?.addEventListener("abort", abort);
    try {
      // A result that beats the abort is returned, or a delivered message would be lost.
      return JSON.parse(await this.handle.wait(name, write(given, rest), stop));
    } catch (thrown) {
      const error = reported(thrown);
      if (error instanceof CalcError && error.code === "interrupted") signal?.throwIfAborted();
      throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }
}
