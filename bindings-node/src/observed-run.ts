import type { Channel, Receiver } from "./channel.js";
import { errorOf } from "./errors.js";
import type { Source } from "./streams.js";
import type * as wire from "./wire.js";

/** @internal What the bridge's `stream` gives, for a session that the client is not attached to. */
export function observedRun(
  channel: Channel,
  sessionId: string,
  send: () => Promise<wire.Sent>,
  signal: AbortSignal | undefined,
): Source {
  return (receiver) => {
    /** Events can come before the reply that says which run is ours. */
    const early: wire.SessionEvent[] = [];
    let take = (event: wire.SessionEvent): void => void early.push(event);
    let observation: number;
    let isOver = false;

    const close = () => {
      isOver = true;
      signal?.removeEventListener("abort", onAbort);
      channel.drop(observation);
    };
    const resolve = (result: unknown) => (close(), receiver.resolve(result));
    const reject = (error: Error) => void (isOver || (close(), receiver.reject(error)));
    const onAbort = () => reject(signal?.reason as Error);
    const observe = (after?: number) => {
      const event = (it: unknown) => take(it as wire.SessionEvent);
      observation = channel.open({ op: "observe", sessionId, after }, { event, resolve, reject });
    };
    const begin = (sent: wire.Sent) => {
      if (isOver) return;
      receiver.head?.(sent);
      const filter = runFilter(sent.messageId, { ...receiver, resolve, reject });
      take = (event) => void (isOver || filter(event));
      if (!sent.alreadyPresent) return early.splice(0).forEach(take);
      // The run may have begun, or even ended, before the observing did.
      channel.drop(observation);
      observe(0);
    };

    signal?.addEventListener("abort", onAbort);
    observe();
    send().then(begin, reject);
    return close;
  };
}

/** Passes on the events from the run's `user.message` to its `tenuto.run_ended`, and then its result. */
function runFilter(messageId: string, receiver: Receiver): (event: wire.SessionEvent) => void {
  let hasBegun = false;
  let response: wire.AssistantMessageEvent | undefined;
  return (event) => {
    const { type, data, seq } = event;
    if (type === "tenuto.run_ended") {
      if (data.messageId !== messageId) return;
      const { outcome, error } = data;
      receiver.event?.(event);
      return receiver.resolve({ messageId, outcome, error, response, finalText: response?.data.content ?? "" });
    }
    // The runtime could not even store this, so the end of the run may never come.
    if (type === "session.error" && seq === undefined && data.errorCode) {
      return receiver.reject(errorOf(data.errorCode, data.message));
    }
    hasBegun ||= type === "user.message" && data.messageId === messageId;
    if (!hasBegun) return;
    if (type === "assistant.message" && (data.content || !response?.data.content)) response = event;
    receiver.event?.(event);
  };
}
