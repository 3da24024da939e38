import { Dialog } from "./Dialog";
import type { Done } from "./stack";

const KEYS = {
  Select: [
    ["← ↑ ↓ →", "Move. With Shift, select on the way"],
    ["Space", "Select this one"],
    ["U", "Select all down to this one"],
    ["Ctrl+A", "Select all"],
    ["Esc", "Select none"],
    ["Enter", "Enlarge"],
    ["+ -", "Larger or smaller pictures"],
  ],
  Answer: [
    ["A", "Accept the guess"],
    ["R", "Take the runner-up"],
    ["M", "Move to a class, or a new one"],
    ["S", "Set aside"],
    ["Backspace", "Take the answer back"],
    ["Shift+A", "Accept the rest of the questions"],
    ["Z Shift+Z", "Undo, redo"],
  ],
  "In a cluster": [
    ["N", "Name it"],
    ["D", "Surest or most doubtful first"],
    ["F", "To check, checked or all"],
    ["X G", "Split, merge"],
    ["[ ]", "The previous or the next one"],
    ["L", "Regroup by what the model has learned"],
  ],
  Anywhere: [
    ["1 2 3 4 5 6", "The six screens"],
    ["/", "Find a file"],
    ["Ctrl+S", "Save the model"],
    ["E", "Export"],
    ["?", "These keys"],
    ["V", "On the map: select all in view"],
  ],
} as const;

export function KeysDialog({ done }: { done: Done }) {
  return (
    <Dialog title="Keys" kind="keys" dismiss={done}>
      <div class="columns">
        {Object.entries(KEYS).map(([title, entries]) => (
          <section key={title}>
            <h3>{title}</h3>
            <dl>
              {entries.map(([keys, meaning]) => (
                <div key={keys}>
                  <dt>{meaning}</dt>
                  <dd>
                    {keys.split(" ").map((key) => (
                      <kbd key={key}>{key}</kbd>
                    ))}
                  </dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </Dialog>
  );
}
