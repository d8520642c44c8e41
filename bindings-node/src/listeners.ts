import { errorOf, warn } from "./errors.js";

type Listener<Event> = (event: Event) => unknown;

/** Listeners by event type. One that fails is reported as a process warning, and disturbs nothing else. */
export class Listeners<Event extends { type: string }> {
  /** Replaced and never changed, so a listener may add or remove others. */
  #entries: readonly { type: string | undefined; listener: Listener<Event> }[] = [];

  /** Takes `(listener)` or `(type, listener)`, and returns a function that removes it. */
  add(first: string | Listener<never>, second?: Listener<never>): () => void {
    const [type, listener] = typeof first === "string" ? [first, second] : [undefined, first];
    if (typeof listener !== "function") throw errorOf("invalid_params", "The listener is missing. Pass a function.");
    const entry = { type, listener: listener as Listener<Event> };
    this.#entries = [...this.#entries, entry];
    return () => {
      this.#entries = this.#entries.filter((other) => other !== entry);
    };
  }

  emit(event: Event): void {
    for (const { type, listener } of this.#entries) {
      if (type !== undefined && type !== event.type) continue;
      try {
        const returned = listener(event);
        if (returned instanceof Promise) returned.catch((thrown: unknown) => report(event, thrown));
      } catch (thrown) {
        report(event, thrown);
      }
    }
  }
}

function report({ type }: { type: string }, thrown: unknown): void {
  warn(`A listener failed on ${type}.`, thrown);
}
