// Passes opencode's events to `calc hook opencode`, and carries out what that answers.
// Without `calc` on the PATH it does nothing.
import { spawnSync } from "node:child_process";

const HOOK_TIMEOUT_MS = 10_000;
// `ask` and `consult` wait for other agents.
const MCP_TIMEOUT_MS = 3_600_000;
// opencode waits out a usage limit by itself. A retry this far off is taken for one.
const LIMIT_WAIT_MS = 300_000;

export const Calc = async ({ client, directory }) => {
  if (!Bun.which("calc")) return {};
  const roots = new Map();
  // The sessions that CALC has been told of, without their subagents.
  const sessions = new Map();
  const ended = new Set();

  async function findRoot(id) {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      roots.set(id, parent ? await findRoot(parent) : id);
    }
  }

  // It blocks, because opencode does not wait for the handlers of its events.
  function hook(hook_event_name, id, fields = {}) {
    const session_id = roots.get(id) ?? id;
    const agent_id = session_id === id ? undefined : id;
    const input = JSON.stringify({ hook_event_name, session_id, agent_id, cwd: directory, ...fields });
    try {
      const options = { input, cwd: directory, env: process.env, timeout: HOOK_TIMEOUT_MS, encoding: "utf8" };
      return JSON.parse(spawnSync("calc", ["hook", "opencode"], options).stdout) ?? {};
    } catch {
      return {};
    }
  }

  // An idle session that the user has turned away from is over, as after /new.
  function start(id) {
    const isNew = !ended.has(id);
    const left = [...sessions].filter(([, session]) => !session.isBusy).map(([other]) => other);
    for (const other of left) end(other, isNew ? "clear" : "other");
    sessions.set(id, {});
    return hook("SessionStart", id, { source: isNew && left.length > 0 ? "clear" : "startup" });
  }

  function end(id, reason) {
    sessions.delete(id);
    ended.add(id);
    hook("SessionEnd", id, { reason });
  }

  function endTurn(id, session, mayRemind) {
    session.isBusy = false;
    const stop_hook_active = !mayRemind || session.isReminded;
    const { reason } = hook("Stop", id, { last_assistant_message: session.reply, stop_hook_active });
    if (!reason) return;
    session.reminder = reason;
    const body = { ...session.settings, parts: [{ type: "text", text: reason }] };
    client.session.promptAsync({ path: { id }, body }).catch(() => {});
  }

  function fail(id, session, last_assistant_message, fields) {
    session.isBusy = false;
    hook("StopFailure", id, { last_assistant_message, ...fields });
  }

  function waitOutLimit(id, session, { message, next }) {
    const notice = `Usage limit reached: ${message}. Try again in ${Math.ceil((next - Date.now()) / 1000)} seconds.`;
    fail(id, session, notice, { is_limit: true });
    // The orchestrator gives the task to another agent once this run has ended.
    if (process.env.CALC_TASK) {
      end(id, "other");
      console.error(notice);
      process.exit(1);
    }
  }

  return {
    async config(config) {
      config.mcp ??= {};
      config.mcp.calc ??= { type: "local", command: ["calc", "mcp"], timeout: MCP_TIMEOUT_MS };
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.CALC_OPENCODE_SESSION = roots.get(sessionID) ?? sessionID;
    },

    async "chat.message"({ sessionID: id }, { message, parts }) {
      await findRoot(id);
      if (roots.get(id) !== id || parts.length === 0) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const answers = sessions.has(id) ? [] : [start(id)];
      const settings = { agent: message.agent, model: message.model, variant: message.model?.variant };
      sessions.set(id, { isBusy: true, isReminded: prompt === sessions.get(id).reminder, settings });
      answers.push(hook("UserPromptSubmit", id, { prompt }));
      const text = answers.flatMap((answer) => answer.context ?? []).join("\n\n");
      // Parts are sorted by id, and the user's own words should come last.
      const first = parts[0].id.slice(0, -1);
      if (text) parts.unshift({ id: first, sessionID: id, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID: id }, { args }) {
      const session = sessions.get(id);
      if (session) session.hasCalledTool = true;
      if (!["edit", "multiedit", "write", "apply_patch", "bash"].includes(tool)) return;
      const { refusal } = hook("PreToolUse", id, { tool_name: tool, tool_input: args });
      if (refusal) throw new Error(refusal);
    },

    async "tool.execute.after"({ tool, sessionID: id, args }, result) {
      if (!result) return;
      const tool_response = { exit: result.metadata?.exit, output: result.metadata?.output };
      const { context } = hook("PostToolUse", id, { tool_name: tool, tool_input: args, tool_response });
      if (!context) return;
      // The result of an MCP tool is still in that protocol's form.
      if (Array.isArray(result.content)) result.content.push({ type: "text", text: context });
      else result.output = `${result.output ?? ""}\n\n${context}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      const session = sessions.get(sessionID);
      if (session && !session.isCompacting) session.reply = text;
    },

    async event({ event: { type, properties } }) {
      const id = properties?.sessionID ?? properties?.part?.sessionID;
      if (type === "permission.asked" || type === "question.asked") hook("PermissionRequest", id);
      const session = sessions.get(id);
      if (!session) return;
      const { part, status, error } = properties;
      if (part?.type === "step-start") {
        Object.assign(session, { isBusy: true, hasCalledTool: false });
      } else if (part?.type === "step-finish" && part.reason === "stop") {
        // `opencode run` exits as soon as the session is idle, so a reminder must come before that.
        if (session.isBusy && !session.hasCalledTool && !session.isCompacting) endTurn(id, session, true);
      } else if (type === "session.status" && status.type === "retry") {
        if (status.next - Date.now() > LIMIT_WAIT_MS) waitOutLimit(id, session, status);
      } else if (type === "session.error" && error?.name !== "MessageAbortedError") {
        fail(id, session, error?.data?.message, { error });
      } else if (type === "session.idle" && session.isBusy) {
        endTurn(id, session, false);
      } else if (type === "session.compacted") {
        session.isCompacting = false;
        hook("PreCompact", id);
      }
    },

    async "experimental.session.compacting"({ sessionID }) {
      const session = sessions.get(sessionID);
      if (session) session.isCompacting = true;
    },

    async dispose() {
      for (const id of sessions.keys()) end(id, "other");
    },
  };
};
