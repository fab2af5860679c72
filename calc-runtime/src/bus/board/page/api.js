// Talking to the server.

import { state } from "./state.js";
import { settings } from "./storage.js";

/** @import { Failure, Operations } from "./types.js" */

/** Longer than any wait of the server's, so that a connection that died silently is noticed. */
const PATIENCE_MS = 20_000;
const MAX_REQUEST_BYTES = 1024 * 1024;

export class ApiError extends Error {
  /** @param {Failure} failure */
  constructor({ code, message, hint }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

/**
 * Anything that was thrown, as something to show.
 * @param {unknown} error
 * @returns {Failure}
 */
export function failureOf(error) {
  if (error instanceof ApiError) return error;
  return { code: "system", message: String(error), hint: "Reload the page." };
}

/**
 * @param {string} path
 * @param {object} input
 * @param {string} [key] Makes a write safe to send again.
 * @returns {Promise<any>}
 */
export async function post(path, input, key) {
  // A header cannot hold just any character, and no real token has others.
  const token = settings.get("token").replace(/[^!-~]/g, "?");
  const request = new Blob([JSON.stringify(input)]);
  // The server hangs up on a larger one, which could pass for a lost connection.
  if (request.size > MAX_REQUEST_BYTES) {
    throw new ApiError({ code: "too_large", message: "that is over 1 MiB", hint: "Put it in a file, and name the file." });
  }
  let response, text;
  try {
    response = await fetch(`board/api/${path}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(key && { "Idempotency-Key": key }),
      },
      body: request,
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    text = await response.text();
  } catch {
    const hint = "What you typed is kept. Send it again once `calc serve` is back.";
    throw new ApiError({ code: "unreachable", message: "the server did not answer", hint });
  }
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const body = isJson ? JSON.parse(text) : undefined;
  if (response.ok && body) return body;
  const unexplained = { code: "unreachable", message: `the server answered ${response.status}`, hint: "Try again." };
  throw new ApiError({ ...unexplained, ...body?.error, ...(response.status === 401 && { code: "locked_out" }) });
}

/**
 * @template {keyof Operations} Name
 * @param {Name} operation
 * @param {object} input
 * @param {string} [key]
 * @returns {Promise<Operations[Name]>}
 */
export async function run(operation, input, key) {
  const output = await post(`run/${operation}`, input, key);
  state.warnings.push(...(output.warnings ?? []));
  return output;
}
