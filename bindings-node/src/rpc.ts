import type { Channel } from "./channel.js";
import { errorOf, TenutoError } from "./errors.js";
import { addon } from "./native.js";

/** Methods as nested objects: `a.b` becomes `tree.a.b(params)`. With a session, its id and `session.` are implied. */
export function rpcTree(methods: readonly string[], channel: () => Channel, sessionId?: string): unknown {
  const tree: Record<string, unknown> = {};
  const implied = sessionId === undefined ? {} : { sessionId };
  for (const method of methods) {
    const path = (sessionId === undefined ? method : method.replace(/^session\./, "")).split(".");
    const name = path.pop() as string;
    const branch = path.reduce((parent, step) => (parent[step] ??= {}) as typeof tree, tree);
    branch[name] = async (own?: object) => channel().request({ op: "call", method, params: { ...own, ...implied } });
  }
  return tree;
}

/** Every item of a method that answers in pages, or the first `limit` of them. */
export async function allPages<Page extends { cursor?: string }, Item>(
  fetch: (cursor: string | undefined) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  limit = Infinity,
): Promise<Item[]> {
  if (!(limit >= 1)) throw errorOf("invalid_params", `\`limit\` is ${limit}. Give 1 or more, or leave it out.`);
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await fetch(cursor);
    items.push(...itemsOf(page));
    cursor = page.cursor;
  } while (cursor && items.length < limit);
  return items.slice(0, limit);
}

type Keyed = { idempotencyKey?: string };

/** Makes a write under an idempotency key, so that it can be repeated when the connection drops before its reply. */
export async function exactlyOnce<Params extends Keyed, Result extends { alreadyPresent: boolean }>(
  channel: Channel,
  params: Params,
  write: (keyed: Params) => Promise<Result>,
): Promise<Result> {
  const keyed = { ...params, idempotencyKey: params.idempotencyKey ?? addon().randomId() };
  for (;;) {
    try {
      const result = await write(keyed);
      return keyed.idempotencyKey === params.idempotencyKey ? result : { ...result, alreadyPresent: false };
    } catch (error) {
      const mayRepeat = error instanceof TenutoError && error.code === "connection_lost" && !channel.isClosed;
      if (!mayRepeat) throw error;
    }
  }
}
