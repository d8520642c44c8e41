import { approveAll, defineTool, TenutoClient } from "tenuto";
import { call, ScriptedModel } from "tenuto/testing";

const weather = defineTool("weather", {
  description: "Gives the weather in a city.",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] }, // Or a zod schema.
  handler: ({ city }) => `Rain in ${city}`,
});
const { provider } = new ScriptedModel([call("weather", { city: "Oslo" }), "Take an umbrella."]); // No real model.
const client = new TenutoClient();
const session = await client.createSession({ provider, tools: [weather], onPermissionRequest: approveAll });
const result = await session.run("What should I bring to Oslo?");
console.log(result.error ?? result.finalText);
await client.stop();
