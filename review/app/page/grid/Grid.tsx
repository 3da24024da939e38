import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { DetailDialog } from "../dialogs/DetailDialog";
import { ask } from "../dialogs/stack";
import { tell } from "../notices";
import { ClassName } from "../parts/ClassName";
import type { Section } from "../protocol";
import { useCall } from "../useCall";
import { useSize } from "../useSize";
import { number } from "../words";
import { ActionBar } from "./ActionBar";
import { DEEDS, type Deed } from "./deeds";
import { Guesses } from "./Guesses";
import { type Kind, layOut, leftOf, lineOf, touchedBy, zoom } from "./layout";
import { Tile } from "./Tile";
import { useGridKeys } from "./useGridKeys";
import { useMarquee } from "./useMarquee";
import { useSelection } from "./useSelection";
import { useWindow } from "./useWindow";

interface Props {
  sections: Section[];
  kind: Kind;
  hint: ComponentChildren;
  startsPicked?: boolean;
  seen?: Set<number>; // gets the rows that have been on the screen
  children?: ComponentChildren; // in the bar, while none is selected
}

/** Samples to look through, select and act on. */
export function Grid({ sections, kind, hint, startsPicked, seen, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const [{ width, height }, level] = [useSize(scroller), zoom.value];
  const rows = useMemo(() => sections.flatMap((one) => one.rows), [sections]);
  const layout = useMemo(
    () => layOut(width ? sections : [], width, kind, level),
    [sections, width, kind, level],
  );
  const virtualizer = useWindow(scroller, layout.lines);
  const lines = virtualizer.getVirtualItems().flatMap(({ index }) => layout.lines[index] ?? []);
  const inView = lines.flatMap(({ title, first, count, top }) =>
    title ? [] : rows.slice(first, first + count).map((row, column) => ({ row, column, top })),
  );
  const samples = useCall("tiles", { rows: inView.map((one) => one.row) }).result ?? [];
  const sampleOf = new Map(samples.map((one) => [one.row, one]));
  const selection = useSelection(rows, kind === "asked", startsPicked);
  const cursor = inView.find((one) => one.row === selection.cursor)?.row;
  const offset = virtualizer.scrollOffset ?? 0;
  for (const { row, top } of inView) {
    const middle = top + layout.pictureHeight / 2 - offset;
    if (middle > 0 && middle < height) seen?.add(row);
  }

  const reveal = (index: number) => virtualizer.scrollToIndex(lineOf(layout, index));
  const resumeAt = useRef<number | undefined>(undefined);
  useLayoutEffect(() => scroller.current?.focus(), []);
  useLayoutEffect(() => {
    const index = rows.indexOf(resumeAt.current ?? -1);
    resumeAt.current = undefined;
    if (index >= 0) reveal(index);
  }, [rows]);

  async function act(deed: Deed, targets = selection.targets()) {
    if (!targets.length) return tell("Select some first, or move to one with the arrow keys");
    const [last, done] = [rows.indexOf(targets.at(-1) ?? -1), new Set(targets)];
    const next = rows[last + 1] ?? rows.findLast((row) => !done.has(row));
    resumeAt.current = next;
    const restore = selection.release(targets, kind === "asked" ? rows[last + 1] : next);
    scroller.current?.focus();
    if (!(await DEEDS[deed](targets))) restore();
  }
  function enlarge(index: number) {
    ask((done) => <DetailDialog rows={rows} start={index} done={done} />);
  }
  const firstInView = lines.find((one) => !one.title && one.top >= offset);
  useGridKeys({
    layout,
    rows,
    selection,
    reveal,
    enlarge,
    act,
    firstInView: firstInView?.first ?? 0,
  });

  const marquee = useMarquee(() => {
    const before = selection.picked;
    return (box) =>
      selection.pick([...before, ...touchedBy(layout, box).map((at) => rows[at] as number)]);
  });
  function onClick(event: MouseEvent) {
    const target = event.target as HTMLElement;
    const row = Number(target.closest<HTMLElement>("[data-row]")?.dataset.row);
    const [index, handle] = [
      rows.indexOf(row),
      target.closest<HTMLElement>("[data-act]")?.dataset.act,
    ];
    if (index < 0 || marquee.wasDragged.current) return;
    scroller.current?.focus();
    if (event.type === "dblclick") return handle || enlarge(index);
    if (handle === "enlarge") return enlarge(index);
    if (handle === "above") return selection.addRange(0, index);
    if (handle) return event.detail < 2 && act(handle as Deed, [row]); // the buttons swap places
    return event.shiftKey ? selection.extendTo(index, false) : selection.toggle(index, false);
  }

  return (
    <>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: useGridKeys has them */}
      <div
        ref={scroller}
        class={`grid ${kind}`}
        role="listbox"
        tabIndex={0}
        aria-label="Samples"
        aria-multiselectable
        aria-activedescendant={cursor === undefined ? undefined : `tile-${cursor}`}
        onClick={onClick}
        onDblClick={onClick}
        onPointerDown={marquee.onPointerDown}
      >
        <div style={{ height: `${virtualizer.getTotalSize()}px` }} />
        {lines.map(
          ({ title, top, first, count }) =>
            title && (
              <h2 key={`title ${top}`} style={{ top: `${top}px` }}>
                <bdi>{title}</bdi>
                <button type="button" onClick={() => selection.addRange(first, first + count - 1)}>
                  Select {number(count)}
                </button>
              </h2>
            ),
        )}
        {inView.map(({ row, column, top }) => {
          const sample = sampleOf.get(row);
          return (
            <Tile
              key={row}
              {...{ row, sample, layout, top }}
              left={leftOf(layout, column)}
              isPicked={selection.picked.has(row)}
              isCursor={row === cursor}
            >
              {sample && kind === "asked" && <Guesses sample={sample} />}
              {sample && kind === "named" && <ClassName of={sample.cluster} />}
            </Tile>
          );
        })}
        {marquee.box && (
          <div
            class="marquee"
            style={Object.fromEntries(
              Object.entries(marquee.box).map(([side, at]) => [side, `${at}px`]),
            )}
          />
        )}
      </div>
      <ActionBar count={selection.count} hint={hint} act={act} clear={() => selection.pick([])}>
        {children}
      </ActionBar>
    </>
  );
}
