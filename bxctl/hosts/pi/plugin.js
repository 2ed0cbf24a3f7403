export default function memoryd(pi) {
  let opening = "";
  let inputs = []; // as they were given, until each has become a message
  let reply = "";

  const about = (ctx) => ({
    session_id: ctx.sessionManager.getSessionId(),
    transcript: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    attended: ctx.hasUI,
  });
  const send = (ctx, event) => forward({ ...about(ctx), ...event });
  const textOf = ({ content }) =>
    typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");

  async function open(ctx, source) {
    const { ok, text, notice } = await send(ctx, { event: "start", source });
    opening = ok ? text : "";
    if (!ok || notice) ctx.ui.notify(notice || text, "warning");
  }

  // A template, a skill or another extension may have turned an input into other text.
  const inputOf = (text) => inputs.find((input) => input.text === text) ?? inputs[0];

  function stampOf(text, ctx) {
    const { text: typed = text, source = "extension" } = inputOf(text) ?? {};
    return { source, attended: ctx.hasUI, ...(typed !== text && { typed }) };
  }

  const definition = ({ name, description, parameters }) => ({
    name: TOOL_PREFIX + name,
    label: `memoryd ${name}`,
    description,
    parameters,
    async execute(id, args, signal, onUpdate, ctx) {
      const call = { tool: name, arguments: args };
      const { question } = name === "memory" && ctx.hasUI ? await send(ctx, { event: "question", ...call }) : {};
      if (question && !(await ctx.ui.confirm("Change the memory?", question, { signal }))) {
        throw new Error("the owner refused this change, so nothing was saved");
      }
      const text = await callTool({ ...about(ctx), ...call, approved: Boolean(question) });
      return { content: [{ type: "text", text }], details: {} };
    },
  });

  pi.on("session_start", async (event, ctx) => {
    const hasPast = ctx.sessionManager.getEntries().some(({ type }) => type === "message");
    await open(ctx, hasPast ? "resume" : "startup");
    for (const tool of toolsFor(ctx.cwd)) pi.registerTool(definition(tool));
  });

  pi.on("session_compact", (event, ctx) => open(ctx, "compact"));

  pi.on("input", ({ text, source, streamingBehavior }) => {
    inputs = [...(streamingBehavior ? inputs : []), { text, source }];
  });

  pi.on("before_agent_start", async ({ prompt, systemPromptOptions: system }, ctx) => {
    if (opening) system.appendSystemPrompt = [system.appendSystemPrompt, opening].filter(Boolean).join("\n\n");
    if (prompt === undefined) return;
    const { ok, text, recalled } = await send(ctx, { event: "prompt", prompt, stamp: stampOf(prompt, ctx) });
    if (recalled) ctx.ui.notify(recalled, "info");
    if (ok && text) return { message: { customType: "memoryd", content: text, display: false } };
  });

  // Pi keeps neither who gave a prompt nor how it was typed, so the transcript gets that from us.
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role === "assistant") reply = textOf(message);
    if (message.role !== "user") return;
    const [stamp, used] = [stampOf(textOf(message), ctx), inputOf(textOf(message))];
    inputs = inputs.filter((input) => input !== used);
    return { message: { ...message, memoryd: stamp } };
  });

  pi.on("tool_call", async ({ toolName: tool, input }, ctx) => {
    await send(ctx, { event: "tool", tool, arguments: input });
  });

  pi.on("user_bash", async ({ command, excludeFromContext }, ctx) => {
    if (!excludeFromContext) await send(ctx, { event: "tool", tool: "bash", arguments: { command } });
  });

  async function endTurn(event, ctx) {
    const last = reply;
    reply = "";
    await send(ctx, { event: "end", reply: last });
  }
  pi.on("agent_settled", endTurn);
  pi.on("session_shutdown", endTurn);
}
