import manifest from "./openclaw.plugin.json" with { type: "json" };

const MOST_ANCESTORS = 16;
const offered = new Map(); // our tools, by folder
const workspaces = new Map(); // by session, since the hook before a tool is not told
const approved = new Map(); // tickets, by the call to which the person agreed

export default {
  id: "memoryd",
  name: "memoryd",
  register(api) {
    const entryOf = (sessionKey) => api.runtime.agent.session.getSessionEntry({ sessionKey }) ?? {};

    // A subagent is a session of its own to OpenClaw. To us it works for the one that started it.
    function about({ sessionId, sessionKey, workspaceDir }) {
      const own = sessionKey ? entryOf(sessionKey) : {};
      let root = own;
      for (let step = 0; root.spawnedBy && step < MOST_ANCESTORS; step++) root = entryOf(root.spawnedBy);
      const subagent = root !== own && Boolean(root.sessionId);
      return {
        session_id: (subagent ? root.sessionId : sessionId) ?? own.sessionId ?? "",
        subagent,
        revision: own.lifecycleRevision,
        key: sessionKey,
        chat_type: own.chatType,
        parent: own.forkSource?.sessionId ?? own.previousSessionId,
        cwd: workspaceDir ?? workspaces.get(sessionKey),
      };
    }

    function aboutRun(context, messages) {
      const { runId, trigger, channel, senderId, chatId, inputProvenance } = context;
      const run = { id: runId, trigger, channel, sender: senderId, chat: chatId, provenance: inputProvenance };
      return { ...about(context), run, messages: messages.map(lighten) };
    }

    api.on("before_prompt_build", async ({ prompt, currentUserMessage, messages }, context) => {
      workspaces.set(context.sessionKey, context.workspaceDir);
      const event = { event: "prompt", ...aboutRun(context, messages), prompt: currentUserMessage ?? prompt };
      const { ok, text, opening, notice } = await forward(event);
      if (!ok || notice) api.logger.warn(notice ?? text);
      if (ok) return { appendSystemContext: opening || undefined, prependContext: text || undefined };
    });

    api.on("before_tool_call", async ({ toolName, params, toolCallId: call }, context) => {
      const use = { ...about(context), arguments: params, call };
      const { question, ticket } = await forward({ ...use, event: "tool", tool: toolName });
      if (!question) return;
      const onResolution = async (decision) => {
        if (decision === "allow-once") approved.set(call, ticket);
        // With nobody there OpenClaw drops the call, which should become an untrusted note.
        else if (decision !== "deny") await forward({ ...use, event: "call", tool: "memory" });
      };
      const allowedDecisions = ["allow-once", "deny"];
      return { requireApproval: { title: "Change the memory?", description: question, allowedDecisions, onResolution } };
    });

    api.on("agent_end", async ({ messages, error }, context) => {
      await forward({ event: "end", ...aboutRun(context, messages), failed: Boolean(error) });
    });

    const definition = (context, { name, description, parameters }) => ({
      name: TOOL_PREFIX + name,
      label: `memoryd ${name}`,
      description,
      parameters,
      catalogMode: "direct-only", // or else the model must search for it
      async execute(call, args) {
        const ticket = approved.get(call);
        approved.delete(call);
        const text = await callTool({ ...about(context), tool: name, arguments: args, call, ticket });
        return { content: [{ type: "text", text }], details: {} };
      },
    });

    api.registerTool(
      (context) => {
        const folder = context.workspaceDir;
        if (!offered.get(folder)?.length) offered.set(folder, toolsFor(folder));
        return offered.get(folder).map((tool) => definition(context, tool));
      },
      { names: manifest.contracts.tools },
    );
  },
};

// Without what tools gave and what images hold, which is most of a history.
function lighten({ role, content, timestamp, toolCallId, isError, command }) {
  const said = role === "user" || role === "assistant";
  const parts = Array.isArray(content) ? content.filter(({ type }) => type === "text" || type === "toolCall") : content;
  return { role, timestamp, toolCallId, isError, command, content: said ? parts : undefined };
}
