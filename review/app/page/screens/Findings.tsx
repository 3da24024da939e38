import type { Calls } from "../protocol";
import { useCall } from "../useCall";
import { Found, type Words } from "./Found";

/** A list that the learner makes, once a visit. */
export function Findings({ name, ...words }: Calls["findings"][0] & Words) {
  return <Found {...useCall("findings", { name }, 0)} {...words} />;
}
