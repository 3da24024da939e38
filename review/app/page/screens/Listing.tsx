import type { Calls } from "../protocol";
import { useCall } from "../useCall";
import { Found, type Words } from "./Found";

/** A list that follows every answer. */
export function Listing({ name, ...words }: Calls["listing"][0] & Words) {
  return <Found {...useCall("listing", { name })} {...words} />;
}
