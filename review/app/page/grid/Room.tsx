import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { useSize } from "../useSize";
import { screenful } from "./layout";

const BAR = 57; // the action bar's height
const SCROLL_BAR = 16;

/** Fills the rest of the screen, and tells how many questions fit in it. */
export function Room({ children }: { children: (count: number) => ComponentChildren }) {
  const room = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(room);
  return (
    <div ref={room} class="room">
      {width > 0 && children(screenful(width - SCROLL_BAR, height - BAR))}
    </div>
  );
}
