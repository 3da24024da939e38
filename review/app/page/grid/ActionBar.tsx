import { Check, CircleSlash, FolderInput, RotateCcw, X, ZoomIn, ZoomOut } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { notice } from "../notices";
import { IconButton } from "../parts/IconButton";
import { Lesson } from "../parts/Lesson";
import { number } from "../words";
import { changeZoom } from "./layout";

const BUTTONS = [
  ["accept", Check, "Accept", "A"],
  ["move", FolderInput, "Move to…", "M"],
  ["aside", CircleSlash, "Set aside", "S"],
  ["takeBack", RotateCcw, "Uncheck", "⌫"],
] as const;

interface Props {
  count: number; // selected
  hint: ComponentChildren;
  act: (name: (typeof BUTTONS)[number][0]) => void;
  clear: () => void;
  children?: ComponentChildren;
}

export function ActionBar({ count, hint, act, clear, children }: Props) {
  useEffect(() => {
    if (count && notice.peek()?.kind !== "error") notice.value = null; // it would hide the buttons
  }, [count]);
  return (
    <footer class={count ? "actions has-selection" : "actions"}>
      {count ? (
        <>
          <IconButton icon={X} label="Select none" hint="Esc" act={clear} />
          <b>
            {number(count)} <span class="if-wide">selected</span>
          </b>
          {BUTTONS.map(([name, Icon, label, key]) => (
            <button
              key={name}
              type="button"
              class={name === "accept" ? "primary" : name}
              aria-label={label}
              onClick={() => act(name)}
            >
              <Icon size={16} /> <span>{label}</span> <kbd>{key}</kbd>
            </button>
          ))}
        </>
      ) : (
        <>
          <p class="hint">{hint}</p>
          {children ?? (
            <>
              <Lesson />
              <span class="zoom">
                <IconButton icon={ZoomOut} label="Smaller" hint="-" act={() => changeZoom(-1)} />
                <IconButton icon={ZoomIn} label="Larger" hint="+" act={() => changeZoom(1)} />
              </span>
            </>
          )}
        </>
      )}
    </footer>
  );
}
