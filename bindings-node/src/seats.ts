import type { Channel } from "./channel.js";
import { errorOf } from "./errors.js";
import type { CallOptions } from "./handle.js";
import type * as wire from "./wire.js";

/** The runtime always fills the label in. */
export type Seat = wire.Seat & { label: string };

export interface ListSeatsOptions extends CallOptions, wire.ListSeatsParams {}

export interface SendMailOptions extends CallOptions, Omit<wire.SendMailParams, keyof wire.Address | "message"> {}

export interface ListMailOptions extends CallOptions, Pick<wire.ListMailParams, keyof wire.Address> {
  /** Only this many. All of it if absent. */
  limit?: number;
}

export interface SpawnOptions extends CallOptions, Omit<wire.SpawnParams, keyof wire.Address> {}

export interface UpdateSeatOptions extends CallOptions, Omit<wire.CharterParams, keyof wire.Address> {}

/** A runtime's seats, and the mail between them. A `Seat` will do wherever an address is wanted. */
export class Seats {
  readonly #channel: () => Channel;

  /** @internal */
  constructor(channel: () => Channel) {
    this.#channel = channel;
  }

  /** The leads, in the order of `tenuto.toml`, and then the workers, oldest first. */
  async list({ signal, ...filter }: ListSeatsOptions = {}): Promise<Seat[]> {
    return (await this.#channel().call("tenuto.seats.list", filter, signal)).seats as Seat[];
  }

  /** The session's seat, if it ever had one. A seat that it has left has no `stamp`. */
  async whoami(sessionId: string, { signal }: CallOptions = {}): Promise<Seat | undefined> {
    return (await this.#channel().call("tenuto.seats.whoami", { sessionId }, signal)).seat as Seat | undefined;
  }

  /** Resolves once the mail is stored. With no label, it goes to the lead. */
  async send(to: wire.Address, message: string, { signal, ...options }: SendMailOptions = {}): Promise<wire.MailSent> {
    const params = { ...options, workspace: to.workspace, label: to.label, message };
    return this.#channel().call("tenuto.seats.send", params, signal);
  }

  /** The mail and what became of it, the newest first. */
  async mail({ workspace, label, limit, signal }: ListMailOptions = {}): Promise<wire.Mail[]> {
    return this.#channel().allPages("tenuto.seats.mail", { workspace, label }, { limit, signal });
  }

  /** Starts a worker. */
  async spawn(worker: Required<wire.Address>, { signal, ...options }: SpawnOptions): Promise<Seat> {
    return (await this.#channel().call("tenuto.seats.spawn", { ...options, ...addressOf(worker) }, signal)) as Seat;
  }

  /** Gives a worker a new charter. */
  async update(worker: Required<wire.Address>, { signal, ...options }: UpdateSeatOptions): Promise<void> {
    await this.#channel().call("tenuto.seats.update", { ...options, ...addressOf(worker) }, signal);
  }

  /** Aborts the seat's run and frees the seat. Its session is kept. */
  async despawn(seat: Required<wire.Address>, { signal }: CallOptions = {}): Promise<void> {
    await this.#channel().call("tenuto.seats.despawn", addressOf(seat), signal);
  }
}

/** On the wire a missing label means the lead, which an unset variable must not despawn. */
function addressOf({ workspace, label }: wire.Address): wire.Address {
  if (label) return { workspace, label };
  throw errorOf("invalid_params", "The seat has no `label`. Give it as `{ workspace, label }`.");
}
