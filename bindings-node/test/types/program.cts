import { TenutoClient } from "tenuto";

export const session = new TenutoClient().createSession({ model: "any" });
// @ts-expect-error A model is named by text.
export const refused = new TenutoClient().createSession({ model: 1 });
