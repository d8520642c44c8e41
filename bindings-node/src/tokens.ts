import type * as wire from "./wire.js";

/** What a provider's `bearerTokenProvider` is called with. */
export type ProviderTokenArgs = wire.ProviderTokenParams;

export type BearerTokenProvider = (args: ProviderTokenArgs) => string | Promise<string>;

export interface TokenOptions {
  /** Gives the token for each request, in place of `apiKey` and `bearerToken`. It is asked again after a 401. */
  bearerTokenProvider?: BearerTokenProvider;
}

/** The providers of a session, as far as they give tokens. */
export interface TokenHandlers {
  provider?: TokenOptions | undefined;
  providers?: readonly (TokenOptions & { name: string })[] | undefined;
}

/** @internal */
export async function giveToken(handlers: TokenHandlers, args: ProviderTokenArgs): Promise<wire.ProviderToken> {
  const named = handlers.providers?.find(({ name }) => name === args.providerName)?.bearerTokenProvider;
  const give = named ?? (args.providerName === "default" ? handlers.provider?.bearerTokenProvider : undefined);
  if (!give) throw new Error(`The provider '${args.providerName}' has no bearerTokenProvider. Resume with one.`);
  const token: unknown = await give(args);
  // The value is not shown, since it may hold the token.
  if (typeof token !== "string") throw new TypeError("bearerTokenProvider must return the token's text.");
  return { token };
}
