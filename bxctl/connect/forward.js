// memoryd's plugin, written by `bxctl connect`. It hands each event to `bxctl hook`, where the rules are.
import { execFile, execFileSync } from "node:child_process";

const COMMAND = [];
const TOOL_PREFIX = "memoryd_";

const { PYTHONPATH, PYTHONHOME, ...env } = process.env;
const RUN = { env, timeout: 45_000, maxBuffer: 16 << 20, encoding: "utf8" };
const doubted = new Set(); // sessions that may have read something of which the hook never heard

// Never rejects: a host must work on without its memory.
function forward(event) {
  const untrusted = doubted.has(event.session_id);
  return new Promise((resolve) => {
    const hook = execFile(COMMAND[0], COMMAND.slice(1), RUN, (error, output, complaint) => {
      try {
        resolve(JSON.parse(output));
        if (untrusted) doubted.delete(event.session_id); // the label holds from here on
      } catch {
        if (event.event === "tool" || event.event === "prompt") doubted.add(event.session_id);
        resolve({ ok: false, text: complaint || `memoryd's hook failed (${error?.code}); run \`bxctl doctor\`` });
      }
    });
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ ...event, untrusted }));
  });
}

function toolsFor(cwd) {
  try {
    const input = JSON.stringify({ event: "tools", session_id: "", cwd });
    return JSON.parse(execFileSync(COMMAND[0], COMMAND.slice(1), { ...RUN, input, stdio: "pipe" })).tools;
  } catch {
    return [];
  }
}

async function callTool(event) {
  const { ok, text } = await forward({ event: "call", ...event });
  if (!ok) throw new Error(text);
  return text;
}
