import { useLayoutEffect, useRef } from "preact/hooks";

export type Keys = Record<string, (() => unknown) | undefined>;

const MAY_REPEAT = /arrow|page|[+=-]$/;
const OF_A_CONTROL = ["enter", " "];

/** Keys are named like "a", "shift+a" and "mod+z". None acts in a dialog, or while one types. */
export function useKeys(keys: Keys) {
  const current = useRef(keys);
  current.current = keys;
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      const name = nameOf(event);
      const act = current.current[name];
      const target = event.target as HTMLElement;
      if (!act || event.altKey || target.closest("input, dialog")) return;
      if (document.querySelector("dialog[open]")) return;
      if (OF_A_CONTROL.includes(name) && target.closest("a, button")) return;
      event.preventDefault();
      if (!event.repeat || MAY_REPEAT.test(name)) act();
    }
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  }, []);
}

function nameOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent) {
  const isShifted = shiftKey && /^[a-z]/i.test(key); // some keyboards need Shift for ? or a digit
  return `${ctrlKey || metaKey ? "mod+" : ""}${isShifted ? "shift+" : ""}${key.toLowerCase()}`;
}
