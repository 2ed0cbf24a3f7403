export const Memoryd = async ({ client, directory }) => {
  const tools = new Map(toolsFor(directory).map((tool) => [TOOL_PREFIX + tool.name, tool]));
  const roots = new Map();
  const openings = new Map();
  const commands = new Map(); // the slash command that a session's next message comes from
  let storing = Promise.resolve();

  // A subagent is a session of its own to OpenCode. To us it works for the one that started it.
  async function rootOf(id) {
    if (!roots.has(id)) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true });
      roots.set(id, data.parentID ? await rootOf(data.parentID) : id);
    }
    return roots.get(id);
  }

  async function about(id) {
    const root = await rootOf(id);
    return { session_id: root, subagent: root !== id, cwd: directory };
  }

  async function withHistory(id) {
    const { data } = await client.session.messages({ path: { id }, throwOnError: true });
    return { ...(await about(id)), messages: data.map(lighten) };
  }

  async function opening(id) {
    if (!openings.has(id)) {
      const { text, notice, ok } = await forward({ event: "start", ...(await about(id)) });
      const message = ok ? notice : text;
      if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
      openings.set(id, ok ? text : "");
    }
    return openings.get(id);
  }

  const definition = ({ name, description, parameters }) => ({
    description,
    args: parameters.properties,
    execute: async (args, { sessionID }) =>
      callTool({ ...(await withHistory(sessionID)), tool: name, arguments: args }),
  });

  return {
    tool: Object.fromEntries([...tools].map(([name, tool]) => [name, definition(tool)])),

    // A plain `bxctl mcp` would take the names of these tools, and know nothing of the session's label.
    async config(settings) {
      delete settings.mcp?.memoryd;
    },

    // From `args` alone, OpenCode would make every argument a required one.
    async "tool.definition"({ toolID }, output) {
      if (tools.has(toolID)) output.jsonSchema = tools.get(toolID).parameters;
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = sessionID && (await opening(sessionID));
      if (text) system.push(text);
    },

    async "command.execute.before"(typed) {
      const { data } = await client.command.list({ throwOnError: true });
      const { template, source } = data.find(({ name }) => name === typed.command) ?? {};
      commands.set(typed.sessionID, { ...typed, template, source });
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const command = commands.get(sessionID);
      commands.delete(sessionID);
      await storing;
      await opening(sessionID);
      const prompt = lighten({ info: message, parts });
      const { text, stamp, recalled } = await forward({ event: "prompt", ...(await withHistory(sessionID)), prompt, command });
      if (!stamp) return;
      if (recalled) client.tui.showToast({ body: { message: recalled, variant: "info" } }).catch(() => {});
      const ids = { id: `prt_${message.id.slice(4)}_memoryd`, sessionID, messageID: message.id };
      parts.push({ ...ids, type: "text", synthetic: true, text, metadata: { memoryd: stamp } });
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      if (!tools.has(tool)) await forward({ event: "tool", ...(await about(sessionID)), tool, arguments: args });
    },

    async event({ event: { type, properties } }) {
      if (type === "session.compacted") openings.delete(properties.sessionID);
      if (type !== "session.idle") return;
      const store = async () => forward({ event: "end", ...(await withHistory(properties.sessionID)) });
      storing = storing.then(store).catch(() => {}); // the next turn's end takes up what this one missed
    },

    dispose: () => storing,
  };
};

// Without what tools gave and what files hold, which is most of a history.
function lighten({ info: { role, time, summary }, parts }) {
  const lighter = ({ type, text, synthetic, ignored, metadata, source, tool, state }) => ({
    ...{ type, synthetic, ignored, metadata, source, tool },
    text: type === "text" && !synthetic ? text : undefined,
    state: state && { status: state.status, input: state.input, metadata: { answers: state.metadata?.answers } },
  });
  return { info: { role, time, summary: summary === true }, parts: parts.map(lighter) };
}
