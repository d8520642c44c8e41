import type { Channel } from "./channel.js";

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
