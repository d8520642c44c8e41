import { errorOf } from "./errors.js";
import { parse } from "./json.js";
import { isStandard, type JsonSchema, jsonSchemaOf, linesOf, type StandardSchema } from "./schema.js";
import type { RunResult } from "./streams.js";
import type * as wire from "./wire.js";

export interface MessageOptions extends Omit<wire.SendParams, "sessionId"> {
  /** Asks for a final reply that is JSON and fits this. A `responseFormat` beside it is what the model is shown. */
  output?: StandardSchema | JsonSchema;
}

/** A message whose run gives a value. */
export interface StructuredMessage<Output> extends MessageOptions {
  output: StandardSchema<Output> | JsonSchema;
}

export interface StructuredResult<Output> extends RunResult {
  /** The final reply, parsed by the message's schema. If there is none, reading this throws why. */
  readonly output: Output;
}

/** @internal */
export function sendParams(sessionId: string, message: string | MessageOptions): wire.SendParams {
  const { output, ...params }: MessageOptions = typeof message === "string" ? { prompt: message } : { ...message };
  if (output && !params.responseFormat) {
    const schema = jsonSchemaOf(output, "`output`", "Give a `responseFormat` beside it.");
    params.responseFormat = { type: "json_schema", jsonSchema: { name: "output", schema } };
  }
  return { ...params, sessionId };
}

/** @internal Adds `output`, if `message` asked for one. */
export async function withOutput(message: string | MessageOptions, result: RunResult): Promise<RunResult> {
  const schema = typeof message === "string" ? undefined : message.output;
  if (!schema) return result;
  try {
    return Object.assign(result, { output: await outputOf(schema, result) });
  } catch (error) {
    // It is not enumerable, so the result can still be logged and copied.
    return Object.defineProperty(result, "output", {
      get() {
        throw error;
      },
    });
  }
}

async function outputOf(schema: StandardSchema | JsonSchema, result: RunResult): Promise<unknown> {
  const { messageId, outcome, error, finalText } = result;
  if (outcome === "failed" && error) throw errorOf(error.code, error.message, { messageId });
  if (outcome !== "completed") {
    const code = outcome === "suspended" ? outcome : "aborted";
    throw errorOf(code, `The run was ${outcome}, so it has no output. Send the message again.`, { messageId });
  }
  const misfit = (text: string) => errorOf("invalid_output", text, { messageId, finalText });
  // The runtime checks only a final reply, and a run that a call ended has none.
  const value = result.response?.data.toolRequests?.length ? undefined : parsed(finalText);
  if (value === undefined) {
    throw misfit("The run ended with no final reply, as after a refused call or a terminal tool. Ask again.");
  }
  const validated = isStandard(schema) ? await schema["~standard"].validate(value) : { value };
  if (validated.issues) {
    const text = "The reply fits the JSON Schema, but not `output`'s further checks. State them in the prompt.";
    throw misfit([text, ...linesOf(validated.issues)].join("\n"));
  }
  return validated.value;
}

function parsed(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
