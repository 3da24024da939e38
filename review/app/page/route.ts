import { signal } from "@preact/signals";
import { call } from "./connection";

const parse = () => new URLSearchParams(location.hash.slice(1)).entries().next().value ?? [];

/** The screen and its subject, such as ["cluster", "3"]. It is in the address, for a reload. */
export const route = signal<string[]>(parse());

export const hrefOf = (screen: string, subject = "") =>
  `#${subject ? new URLSearchParams({ [screen]: subject }) : screen}`;

export function go(screen: string, subject = "") {
  location.hash = hrefOf(screen, subject);
}

addEventListener("hashchange", () => {
  const next = parse();
  if (next[1] !== "changes") call("catch_up", {}).catch(() => null); // it learns between screens
  route.value = next;
});
