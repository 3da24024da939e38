import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { GAP, type Line } from "./layout";

/** Only the lines in view are drawn, however many there are. */
export function useWindow(scroller: RefObject<HTMLDivElement | null>, lines: Line[]) {
  const [, redraw] = useState({});
  const options = {
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index: number) => lines[index]?.height ?? 0,
    // A new function makes the virtualizer measure again.
    getItemKey: useCallback((index: number) => lines[index]?.top ?? index, [lines]),
    paddingStart: GAP,
    paddingEnd: GAP,
    scrollPaddingStart: GAP,
    overscan: 1,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw({}),
  };
  const [virtualizer] = useState(() => new Virtualizer<HTMLDivElement, Element>(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}
