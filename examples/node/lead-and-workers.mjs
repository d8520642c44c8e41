// A lead, which is this program's session and has its tool, starts two workers. They run inside the runtime, and
// report by mail. For a real model, use a `TenutoClient`, and put the workspace and a provider in your tenuto.toml.

import { approveAll, defineTool } from "tenuto";
import { call, Harness } from "tenuto/testing";
import { z } from "zod";

const jobs = [
  { label: "prices", task: "Check the totals.", finding: "VAT is added twice." },
  { label: "wording", task: "Check the labels.", finding: "The Pay button says Submit." },
];
const spawn = ({ label, task }) => call("seats_spawn", { label, charter: "Report faults to your lead.", kick: task });

// All three agents share this script, so each reply names the text that it answers.
const replies = [
  { when: "Review the checkout", toolCalls: jobs.flatMap((job) => spawn(job).toolCalls) },
  ...jobs.map(({ task, finding }) => ({ when: task, ...call("seats_send", { message: finding }) })),
  ...jobs.map(({ finding }) => ({ when: finding, ...call("publish", { finding }) })),
  { when: "", text: "Done for now." },
];
const harness = new Harness(replies, { toml: '[workspaces.shop]\npath = "."' });
const { client } = harness;

const published = [];
const publish = defineTool("publish", {
  description: "Adds a finding to the review.",
  parameters: z.object({ finding: z.string() }),
  handler: ({ finding }) => void published.push(finding),
});
const seat = { workspace: "shop", label: "lead" };
const lead = await client.createSession({ seat, tools: [publish], onPermissionRequest: approveAll });

// The lead has one run for the request, and then one for each worker's mail.
const events = lead.events();
await lead.send("Review the checkout, with two workers.");
let runsLeft = 1 + jobs.length;
for await (const { type } of events) if (type === "tenuto.run_ended" && --runsLeft === 0) break;

for (const { label } of jobs) await client.seats.despawn({ workspace: "shop", label });

// The workers ran side by side, so either may have been first.
const mail = (await client.seats.mail()).map(({ from, to, text }) => `${from.label} -> ${to.label}: ${text}`);
for (const line of mail.sort()) console.log(line);
for (const finding of published.sort()) console.log(`Published: ${finding}`);
console.log(`Seats left: ${(await client.seats.list()).map(({ label }) => label).join(", ")}`);
await harness.stop();
