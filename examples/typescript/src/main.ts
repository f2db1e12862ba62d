// A tour of Turnkeep from TypeScript. See docs/languages.md.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createChannel, createClientFactory, Metadata } from "nice-grpc";
import { errorDetailsClientMiddleware, ErrorInfo, RichClientError } from "nice-grpc-error-details";

import { Context } from "./gen/turnkeep/v1/context.js";
import { MemoryServiceDefinition } from "./gen/turnkeep/v1/memory_service.js";
import { Format, Role } from "./gen/turnkeep/v1/turn.js";
import { joinPieces } from "./pieces.js";

const serviceConfig = new URL("../../../client/turnkeep/service_config.json", import.meta.url);
const channel = createChannel(process.env.TURNKEEP_ADDRESS || "127.0.0.1:50051", undefined, {
  "grpc.service_config": readFileSync(serviceConfig, "utf8"),
});
const memory = createClientFactory()
  .use(errorDetailsClientMiddleware)
  .create(MemoryServiceDefinition, channel, {
    "*": {
      metadata: Metadata({ authorization: `Bearer ${process.env.TURNKEEP_API_KEY ?? ""}` }),
      signal: AbortSignal.timeout(60_000),
    },
  });
const chat = { userId: "example-typescript", conversationId: "trip" };

/** Gives the turn an id, without which a retry could store it twice. */
function say(role: Role, text: string) {
  return { ...chat, turns: [{ id: randomUUID(), role, parts: [{ text }] }] };
}

async function nextTurn(afterVersion: number) {
  for await (const { events } of memory.watchConversation({ ...chat, afterVersion })) {
    const turn = events.find((event) => event.appended)?.appended;
    if (turn) return turn;
  }
  throw new Error("the watch ended");
}

function errorInfo(error: unknown) {
  if (error instanceof RichClientError) {
    return error.extra.find((detail) => detail.$type === ErrorInfo.$type);
  }
}

// Record the user's message.
const asked = await memory.appendTurn(say(Role.ROLE_USER, "Is Porto rainy in May?"));
console.log(`appended turn ${asked.seqs[0]}`);

// Get the prompt: add "model" to this JSON, and it is an OpenAI request.
const prompt = await memory.getContext({
  ...chat,
  options: { tokenBudget: 4000, instructions: "You plan trips.", format: Format.FORMAT_OPENAI_CHAT },
});
console.log(`request: ${prompt.context?.requestJson}`);

// Record the model's reply, and see it arrive as another device would.
const [reply] = await Promise.all([
  nextTurn(asked.version),
  memory.appendTurn(say(Role.ROLE_ASSISTANT, "Now and then. Pack a coat.")),
]);
console.log(`watched turn ${reply.seq}: ${reply.parts[0].text}`);

// A writer who has not seen that reply is refused, with a reason that a program can act on.
try {
  await memory.appendTurn({ ...say(Role.ROLE_ASSISTANT, "Never."), expectedHeadSeq: asked.headSeq });
} catch (error) {
  const info = errorInfo(error);
  if (info?.reason !== "HEAD_MOVED") throw error;
  console.log(`refused: the head is now turn ${info.metadata.head_seq}`);
}

// A context that may pass 4 MiB comes in pieces.
const whole = await joinPieces(memory.streamContext({ ...chat, options: { tokenBudget: 2_000_000 } }));
const bytes = Context.encode(whole).finish().length;
const opening = whole.turns[0].parts[0].text?.slice(0, 40);
console.log(`streamed ${whole.turns.length} turns, ${bytes} bytes, from: ${opening}`);

if (!process.env.KEEP) {
  const { existed } = await memory.forget({ userId: chat.userId, everything: true });
  console.log(`forgotten: ${existed}`);
}
channel.close();
