import { type Keys, useKeys } from "../useKeys";
import { type Deed, KEYS_OF_DEEDS } from "./deeds";
import { below, changeZoom, type Layout } from "./layout";
import type { Selection } from "./useSelection";

const LINES_A_PAGE = 4;

interface Grid {
  layout: Layout;
  rows: number[];
  selection: Selection;
  firstInView: number;
  reveal: (index: number) => void;
  enlarge: (index: number) => void;
  act: (deed: Deed) => void;
}

export function useGridKeys({ layout, rows, selection, firstInView, reveal, enlarge, act }: Grid) {
  const moves: Record<string, (from: number) => number> = {
    arrowleft: (from) => from - 1,
    arrowright: (from) => from + 1,
    arrowup: (from) => below(layout, from, -1),
    arrowdown: (from) => below(layout, from, 1),
    pageup: (from) => below(layout, from, -LINES_A_PAGE),
    pagedown: (from) => below(layout, from, LINES_A_PAGE),
    home: () => 0,
    end: () => rows.length - 1,
  };
  /** The first key only shows the cursor. */
  const atCursor = (work: (index: number) => void) => () =>
    selection.keyIndex() < 0 ? selection.moveTo(firstInView) : work(selection.keyIndex());

  const keys: Keys = {
    " ": atCursor((index) => selection.toggle(index, true)),
    u: atCursor((index) => selection.addRange(0, index)),
    enter: atCursor(enlarge),
    "mod+a": () => selection.addRange(0, rows.length - 1),
    escape: () => selection.pick([]),
    "+": () => changeZoom(1),
    "=": () => changeZoom(1),
    "-": () => changeZoom(-1),
  };
  for (const [key, deed] of Object.entries(KEYS_OF_DEEDS)) keys[key] = () => act(deed);
  for (const [key, moved] of Object.entries(moves)) {
    const step = (arrive: (index: number) => void) => () => {
      const from = selection.keyIndex();
      const isFirst = from < 0 && key.startsWith("arrow");
      const wanted = isFirst ? firstInView : moved(from < 0 ? firstInView : from);
      const index = Math.max(0, Math.min(rows.length - 1, wanted));
      arrive(index);
      reveal(index);
    };
    keys[key] = step(selection.moveTo);
    keys[`shift+${key}`] = step((index) => selection.extendTo(index, true));
  }
  useKeys(keys);
}
