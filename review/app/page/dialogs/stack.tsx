import { signal } from "@preact/signals";
import { type ComponentChildren, Fragment } from "preact";

export type Done<Result = never> = (result?: Result) => void;

export const dialogs = signal<ComponentChildren[]>([]);
let opened = 0;

/** Shows a dialog, and gives its result, or nothing if it is dismissed. */
export function ask<Result = never>(draw: (done: Done<Result>) => ComponentChildren) {
  const focused = document.activeElement as HTMLElement | null;
  return new Promise<Result | undefined>((resolve) => {
    const own = <Fragment key={++opened}>{draw(done)}</Fragment>;
    function done(result?: Result) {
      dialogs.value = dialogs.value.filter((one) => one !== own);
      queueMicrotask(() => {
        focused?.focus();
        resolve(result);
      });
    }
    dialogs.value = [...dialogs.value, own];
  });
}
