import { errorOf, messageOf } from "./errors.js";

export type JsonSchema = Record<string, unknown>;

/** What Tenuto uses of Standard Schema and Standard JSON Schema, which zod implements. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validated<Output> | Promise<Validated<Output>>;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => JsonSchema };
  };
}

type Validated<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly Issue[] };

export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** @internal */
export function isStandard(schema: StandardSchema | JsonSchema | undefined): schema is StandardSchema {
  return (schema as Partial<StandardSchema> | undefined)?.["~standard"] !== undefined;
}

/** @internal What the model must write. `owner` and `cure` are for the error, if the schema cannot say. */
export function jsonSchemaOf(schema: StandardSchema | JsonSchema | undefined, owner: string, cure: string): unknown {
  // The stock SDK takes any object that has this method.
  const { toJSONSchema } = (schema ?? {}) as { toJSONSchema?: () => JsonSchema };
  try {
    const standard = isStandard(schema) ? schema["~standard"] : undefined;
    if (standard?.jsonSchema) return standard.jsonSchema.input({ target: "draft-2020-12" });
    if (toJSONSchema) return toJSONSchema.call(schema);
    if (standard) throw new Error("its library does not implement Standard JSON Schema");
    return schema;
  } catch (cause) {
    throw errorOf("invalid_params", `The schema of ${owner} gives no JSON Schema: ${messageOf(cause)}. ${cure}`);
  }
}

/** @internal */
export function linesOf(issues: readonly Issue[]): string[] {
  return issues.map(({ message, path = [] }) => {
    const place = Array.from(path, (step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `- ${place}: ${message}` : `- ${message}`;
  });
}
