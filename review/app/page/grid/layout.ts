// Where each title and tile lies. Tiles are counted by their index among all the sections' rows.
import { signal } from "@preact/signals";
import { news } from "../connection";
import type { Section } from "../protocol";

export const GAP = 8;
export const MARGIN = 16;
const TITLE = 40;
const SIDES = [64, 84, 108, 144, 200];
const BELOW = { plain: 0, named: 24, asked: 56 }; // a picture
const NARROWEST_ASKED = 124;

export type Kind = keyof typeof BELOW;

export interface Line {
  top: number;
  height: number;
  title?: string;
  first: number;
  count: number; // a title has those of its whole section
}

export interface Layout {
  lines: Line[];
  columns: number;
  width: number;
  pictureHeight: number;
  height: number;
}

export const zoom = signal(2);

export function changeZoom(by: number) {
  zoom.value = Math.max(0, Math.min(SIDES.length - 1, zoom.value + by));
}

function tileOf(room: number, kind: Kind, level: number) {
  const [across, down] = news().sheet;
  const side = (SIDES[level] ?? 0) * (across > 1 ? 0.8 * across : 1);
  const least = Math.max(side, kind === "asked" ? NARROWEST_ASKED : 0);
  const usable = room - 2 * MARGIN + GAP;
  const columns = Math.max(1, Math.floor(usable / (least + GAP)));
  const width = Math.floor(usable / columns - GAP);
  const pictureHeight = Math.round((Math.min(width, 1.15 * side) * down) / across);
  return { columns, width, pictureHeight, height: pictureHeight + BELOW[kind] };
}

export function layOut(sections: Section[], room: number, kind: Kind, level: number): Layout {
  const tile = tileOf(room, kind, level);
  const lines: Line[] = [];
  let [top, start] = [GAP, 0];
  const add = (line: Omit<Line, "top">) => {
    lines.push({ top, ...line });
    top += line.height;
  };
  for (const { title, rows } of sections) {
    if (title) add({ height: TITLE, title, first: start, count: rows.length });
    for (let at = 0; at < rows.length; at += tile.columns) {
      const count = Math.min(tile.columns, rows.length - at);
      add({ height: tile.height + GAP, first: start + at, count });
    }
    start += rows.length;
  }
  return { ...tile, lines };
}

/** How many questions can be seen at once, so that "the rest" holds none unseen. */
export function screenful(width: number, height: number) {
  const tile = tileOf(width, "asked", zoom.peek());
  return Math.min(60, tile.columns * Math.max(1, Math.floor((height - GAP) / (tile.height + GAP))));
}

export const leftOf = (layout: Layout, column: number) => MARGIN + column * (layout.width + GAP);

export const lineOf = ({ lines }: Layout, index: number) =>
  lines.findIndex((one) => !one.title && index < one.first + one.count);

/** The tile that lies some lines below, or above. */
export function below(layout: Layout, index: number, count: number) {
  const lines = layout.lines.filter((one) => !one.title);
  const at = lines.findIndex((one) => index < one.first + one.count);
  const [from, to] = [lines[at], lines[Math.max(0, Math.min(lines.length - 1, at + count))]];
  return from && to ? to.first + Math.min(index - from.first, to.count - 1) : index;
}

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

export function touchedBy(layout: Layout, box: Box) {
  const indices: number[] = [];
  for (const { title, top, first, count } of layout.lines) {
    if (title || top + layout.height < box.top || top > box.top + box.height) continue;
    for (let column = 0; column < count; column++) {
      const left = leftOf(layout, column);
      if (left + layout.width >= box.left && left <= box.left + box.width)
        indices.push(first + column);
    }
  }
  return indices;
}
