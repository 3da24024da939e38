// The map on a canvas: a point for each sample, some pictures among them, and the clusters' names.
import { colourOf, shapeOf } from "../look";
import type { Cluster } from "../protocol";

const SHAPES_UP_TO = 6000; // points in view; more are too small to tell apart
const FEW = 60; // points in view, which then all get a picture
const PICTURE = 46;
const CELL = 84; // pixels, with at most one picture in each

export type Place = [x: number, y: number];

export interface Scene {
  places: Map<number, Place>; // of the rows in view
  clusterOfRow: number[];
  clusters: Cluster[];
  lassoed: Set<number>;
  pictureOf: ((row: number) => HTMLImageElement) | null;
}

export function draw(pen: CanvasRenderingContext2D, scene: Scene) {
  const members = scene.clusters.map(() => [] as [number, Place][]);
  for (const entry of scene.places) members[scene.clusterOfRow[entry[0]] ?? -1]?.push(entry);
  const area = Math.max(14, Math.min(70, 45_000 / scene.places.size));
  for (const { id, look } of scene.clusters) {
    const shape = scene.places.size <= SHAPES_UP_TO && new Path2D(shapeOf(look, area));
    pen.fillStyle = colourOf(look);
    for (const [row, [x, y]] of members[id] ?? []) {
      pen.globalAlpha = !scene.lassoed.size || scene.lassoed.has(row) ? 0.85 : 0.15;
      if (shape) {
        pen.translate(x, y);
        pen.fill(shape);
        pen.translate(-x, -y);
      } else pen.fillRect(x - 1, y - 1, 2, 2);
    }
  }
  if (scene.pictureOf) drawPictures(pen, scene, scene.pictureOf);
  pen.globalAlpha = 1;
  const [taken, lift] = [[] as DOMRect[], scene.places.size <= FEW ? PICTURE * 0.8 : 0];
  for (const { id, title } of [...scene.clusters].sort((a, b) => b.size - a.size)) {
    const middle = middleOf(members[id] ?? []);
    if (middle) drawTitle(pen, title, [middle[0], middle[1] - lift], taken);
  }
}

function drawPictures(
  pen: CanvasRenderingContext2D,
  scene: Scene,
  pictureOf: (row: number) => HTMLImageElement,
) {
  const taken = new Set<number>();
  const margin = (CELL - PICTURE) / 2;
  for (const [row, [x, y]] of scene.places) {
    const cell = Math.floor(x / CELL) * 1000 + Math.floor(y / CELL);
    const isCentral = [x, y].every((at) => Math.abs((at % CELL) - CELL / 2) < margin);
    if (scene.places.size > FEW && (!isCentral || taken.has(cell))) continue;
    taken.add(cell);
    const image = pictureOf(row);
    if (!image.naturalWidth) continue;
    const scale = PICTURE / Math.max(image.naturalWidth, image.naturalHeight);
    const [width, height] = [scale * image.naturalWidth, scale * image.naturalHeight];
    pen.globalAlpha = !scene.lassoed.size || scene.lassoed.has(row) ? 1 : 0.25;
    pen.fillStyle = colourOf(scene.clusters[scene.clusterOfRow[row] ?? -1]?.look ?? 0);
    pen.fillRect(x - width / 2 - 2, y - height / 2 - 2, width + 4, height + 4);
    pen.drawImage(image, x - width / 2, y - height / 2, width, height);
  }
}

/** The member nearest to their median, which the mean of two islands would not be. */
function middleOf(members: [number, Place][]) {
  const some = members.slice(0, 300).map(([, place]) => place);
  const median = (axis: 0 | 1) =>
    some.map((one) => one[axis]).sort((a, b) => a - b)[some.length >> 1] ?? 0;
  const [x, y] = [median(0), median(1)];
  const [place] = some.sort(
    (a, b) => Math.hypot(a[0] - x, a[1] - y) - Math.hypot(b[0] - x, b[1] - y),
  );
  return place;
}

/** Unless it would cover an earlier one. Zooming in makes room. */
function drawTitle(pen: CanvasRenderingContext2D, title: string, place: Place, taken: DOMRect[]) {
  const { color, backgroundColor } = getComputedStyle(pen.canvas);
  const text = title.length > 24 ? `${title.slice(0, 23)}…` : title;
  Object.assign(pen, { font: "600 13px system-ui", textAlign: "center", textBaseline: "middle" });
  const width = pen.measureText(text).width + 12;
  const box = new DOMRect(place[0] - width / 2, place[1] - 10, width, 20);
  const touches = (one: DOMRect) =>
    one.left < box.right && box.left < one.right && one.top < box.bottom && box.top < one.bottom;
  if (taken.some(touches)) return;
  taken.push(box);
  pen.fillStyle = backgroundColor;
  pen.beginPath();
  pen.roundRect(box.x, box.y, box.width, box.height, 6);
  pen.fill();
  pen.fillStyle = color;
  pen.fillText(text, ...place);
}
