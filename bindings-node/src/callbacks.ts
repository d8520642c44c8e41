import { runHook, type SessionHooks } from "./hooks.js";
import { type ExitPlanModeHandler, reviewPlan } from "./planning.js";
import { answerQuestion, fillInForm } from "./questions.js";
import type { ElicitationContext, ElicitationHandler, UserInputHandler } from "./questions.js";
import { type SystemMessageConfig, transformSections } from "./system-message.js";
import { giveToken, type TokenHandlers } from "./tokens.js";
import type * as wire from "./wire.js";

/** What the runtime asks of a client, besides tools and permissions. */
export type Callback =
  | { method: "hooks.invoke"; params: wire.HookParams }
  | { method: "userInput.request"; params: wire.QuestionParams }
  | { method: "elicitation.requested"; params: ElicitationContext }
  | { method: "exitPlanMode.request"; params: wire.PlanReviewParams }
  | { method: "providerToken.getToken"; params: wire.ProviderTokenParams }
  | { method: "systemMessage.transform"; params: wire.TransformParams };

export interface CallbackHandlers {
  /** Once a session has hooks, no call runs without them. Give them at each resume, or `{}` to lift that. */
  hooks?: SessionHooks;
  /** Gives the model `ask_user`, and answers it. */
  onUserInputRequest?: UserInputHandler;
  /** Fills in the forms of MCP servers and of `session.ui`. */
  onElicitationRequest?: ElicitationHandler;
  /** Approves or refuses the model's plan, and so gives it `exit_plan_mode` in plan mode. */
  onExitPlanModeRequest?: ExitPlanModeHandler;
  systemMessage?: SystemMessageConfig;
}

/** It throws if the handler has been withdrawn, so that silence is never taken for consent. */
export async function serve(
  handlers: CallbackHandlers & TokenHandlers,
  callback: Callback,
  signal: AbortSignal,
): Promise<unknown> {
  const { hooks, onUserInputRequest: onQuestion, onElicitationRequest: onForm, systemMessage } = handlers;
  const { onExitPlanModeRequest: onPlan } = handlers;
  const { method, params } = callback;
  if (method === "hooks.invoke" && hooks) return runHook(hooks, params, signal);
  if (method === "userInput.request" && onQuestion) return answerQuestion(onQuestion, params, signal);
  if (method === "elicitation.requested" && onForm) return fillInForm(onForm, params, signal);
  if (method === "exitPlanMode.request" && onPlan) return reviewPlan(onPlan, params, signal);
  if (method === "systemMessage.transform" && systemMessage) return transformSections(systemMessage, params, signal);
  if (method === "providerToken.getToken") return giveToken(handlers, params);
  throw new Error(`This client no longer serves ${method}.`);
}

export function warningFor({ method, params }: Callback): string {
  if (method === "hooks.invoke") return `The hook ${params.hookType} failed.`;
  if (method === "userInput.request") return "onUserInputRequest failed, so the question got no answer.";
  if (method === "elicitation.requested") return "onElicitationRequest failed, so the form was cancelled.";
  if (method === "exitPlanMode.request") return "onExitPlanModeRequest failed, so the plan was not approved.";
  if (method === "providerToken.getToken") return "bearerTokenProvider failed, so the model was not called.";
  return "The action of a section failed, and its run with it.";
}
