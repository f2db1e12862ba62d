import { Context } from "./gen/turnkeep/v1/context.js";
import type { StreamContextResponse } from "./gen/turnkeep/v1/memory.js";

type Fields = Record<string, any>;

/** Returns the context that StreamContext sends. */
export async function joinPieces(pieces: AsyncIterable<StreamContextResponse>): Promise<Context> {
  const whole = Context.create();
  for await (const piece of pieces) extend(whole, piece.context ?? {}, piece.continues);
  return whole;
}

function extend(whole: Fields, piece: Fields, continues: boolean): void {
  for (const [name, value] of Object.entries(piece)) {
    const earlier = whole[name];
    if (earlier === undefined) {
      whole[name] = value;
    } else if (typeof value === "string") {
      whole[name] += value;
    } else if (value instanceof Uint8Array) {
      whole[name] = Buffer.concat([earlier, value]);
    } else if (Array.isArray(value)) {
      const joins = continues && (name === "turns" || name === "parts") && earlier.length && value.length;
      if (joins) extend(earlier.at(-1), value[0], continues);
      whole[name] = earlier.concat(value.slice(joins ? 1 : 0));
    } else if (typeof value === "object") {
      extend(earlier, value, continues);
    } else {
      // A field that the piece does not set is decoded as 0, false or undefined.
      whole[name] = value || earlier;
    }
  }
}
