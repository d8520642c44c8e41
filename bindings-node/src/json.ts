/** JSON in which an integer keeps its digits. One that a `number` would round is a `bigint`. */

/** No text from outside can begin with this, so a string that does stands for an integer. */
const MARK = `${Math.random()}${Math.random()}#`.replaceAll(/[.+-]/g, "");
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

/** @internal */
export function parse(text: string): unknown {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  const wouldRound = (token: string) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked = text.replace(STRING_OR_NUMBER, (token) => (wouldRound(token) ? `"${MARK}${token}"` : token));
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** @internal A value that JSON has no form for gives an empty text. */
export function stringify(value: unknown): string {
  const mark = (_: string, part: unknown) => (typeof part === "bigint" ? `${MARK}${part}` : part);
  const text = JSON.stringify(value, mark) as string | undefined;
  return text?.replace(MARKED, "$1") ?? "";
}
