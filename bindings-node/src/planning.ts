import type { HookInvocation } from "./hooks.js";
import type * as wire from "./wire.js";

/** The plan that the model puts up for approval. */
export type ExitPlanModeRequest = Omit<wire.PlanReviewParams, "sessionId">;
export type ExitPlanModeResult = wire.PlanAnswer;

/** If it throws, the plan is not approved. */
export type ExitPlanModeHandler = (
  request: ExitPlanModeRequest,
  invocation: HookInvocation,
) => boolean | ExitPlanModeResult | Promise<boolean | ExitPlanModeResult>;

/** @internal */
export async function reviewPlan(
  handler: ExitPlanModeHandler,
  { sessionId, ...request }: wire.PlanReviewParams,
  signal: AbortSignal,
): Promise<wire.PlanAnswer> {
  const given = (await handler(request, { sessionId, signal })) as boolean | Partial<ExitPlanModeResult> | undefined;
  if (typeof given === "boolean") return { approved: given };
  if (typeof given?.approved !== "boolean") throw new TypeError("It gave no answer. Return true, or { approved }.");
  return { ...given, approved: given.approved };
}
