import { useMemo, useRef, useState } from "preact/hooks";

interface State {
  picked: ReadonlySet<number>;
  cursor?: number; // the row that keys act on while none is picked
  anchor?: number; // where a range starts
}

export type Selection = ReturnType<typeof useSelection>;

/** Of `rows`, which may change under it. Its calls take indices among them. */
export function useSelection(rows: number[], hasCursorAtOnce: boolean, startsPicked = false) {
  const [state, setState] = useState<State>(() => ({
    picked: new Set(startsPicked ? rows : []),
    cursor: hasCursorAtOnce ? rows[0] : undefined,
  }));
  const now = useRef(state); // a second key can come before the page is drawn again
  const change = (changes: Partial<State>) => {
    now.current = { ...now.current, ...changes };
    setState(now.current);
  };
  const indexOf = (row?: number) => (row === undefined ? -1 : rows.indexOf(row));
  const withRange = (from: number, to: number) =>
    new Set([...now.current.picked, ...rows.slice(Math.min(from, to), Math.max(from, to) + 1)]);
  const count = useMemo(
    () => (state.picked.size ? rows.filter((row) => state.picked.has(row)).length : 0),
    [rows, state.picked],
  );

  return {
    picked: state.picked,
    count,
    cursor: state.cursor,
    /** Where keys go on from. A click shows no cursor, but counts. */
    keyIndex() {
      const { cursor, anchor, picked } = now.current;
      return indexOf(cursor ?? (picked.has(anchor ?? -1) ? anchor : undefined));
    },
    /** What an action is for. */
    targets() {
      const picked = rows.filter((row) => now.current.picked.has(row));
      return picked.length ? picked : rows.filter((row) => row === now.current.cursor);
    },
    pick: (picked: Iterable<number>) => change({ picked: new Set(picked), cursor: undefined }),
    moveTo: (index: number) => change({ cursor: rows[index], anchor: rows[index] }),
    toggle(index: number, byKey: boolean) {
      const [picked, row] = [new Set(now.current.picked), rows[index] as number];
      if (!picked.delete(row)) picked.add(row);
      change({ picked, anchor: row, cursor: byKey ? row : undefined });
    },
    extendTo(index: number, byKey: boolean) {
      const anchor = indexOf(now.current.anchor);
      const picked = withRange(anchor < 0 ? index : anchor, index);
      change({ picked, anchor: rows[index], cursor: byKey ? rows[index] : undefined });
    },
    addRange: (from: number, to: number) => change({ picked: withRange(from, to) }),
    /** Lets go of these rows, and moves on. Returns a function that takes that back. */
    release(done: number[], next?: number) {
      const [before, gone] = [now.current, new Set(done)];
      const picked = new Set([...before.picked].filter((row) => !gone.has(row)));
      change({ picked, cursor: before.cursor === undefined ? undefined : next, anchor: next });
      return () => change(before);
    },
  };
}
