// Ctrl-C in a program that has no handler for it: the clients wind down, and then the signal takes its usual course.

const windDowns = new Set<() => Promise<unknown>>();

/** Returns a function that takes `windDown` off again. */
export function beforeSigint(windDown: () => Promise<unknown>): () => void {
  windDowns.add(windDown);
  listen();
  return () => {
    windDowns.delete(windDown);
    listen();
  };
}

/**
 * The listener comes first, and is off by the time it runs. So it sees every other listener, and libraries that end
 * the process only when they are alone do not see it. A second Ctrl-C finds no listener, and ends the process at once.
 */
function listen(): void {
  process.off("SIGINT", onSigint);
  if (windDowns.size > 0) process.prependOnceListener("SIGINT", onSigint);
}

function onSigint(): void {
  if (process.listenerCount("SIGINT") > 0) {
    setImmediate(listen);
    return;
  }
  const pending = [...windDowns];
  windDowns.clear();
  void Promise.allSettled(pending.map((windDown) => windDown())).then(() => process.kill(process.pid, "SIGINT"));
}
