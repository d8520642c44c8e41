// Is loaded before the conformance runner, to fit it to the tests' machine.
import { register } from "node:module";
import { Server } from "node:net";

// By themselves its servers would listen on every interface. They read their port at once, which they could not if
// the host had to be looked up first.
const listen = Server.prototype._listen2;
Server.prototype._listen2 = function (_host, port, _family, ...rest) {
  return listen.call(this, "127.0.0.1", port, 4, ...rest);
};

// It imports `globSync`, which Node 20 lacks, for a command that the tests do not use.
const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const fs = asModule('export * from "node:fs"; export { default } from "node:fs"; export const globSync = undefined;');
register(
  asModule(`
    export function resolve(name, context, next) {
      const isOfRunner = name === "fs" && context.parentURL?.includes("/conformance/dist/");
      return isOfRunner ? { url: ${JSON.stringify(fs)}, shortCircuit: true } : next(name, context);
    }
  `),
);
