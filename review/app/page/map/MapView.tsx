import { polygonContains } from "d3-polygon";
import { Scan, ZoomIn, ZoomOut } from "lucide-preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { news } from "../connection";
import { Choice } from "../parts/Choice";
import { IconButton } from "../parts/IconButton";
import { Lesson } from "../parts/Lesson";
import { useKeys } from "../useKeys";
import { useSize } from "../useSize";
import { draw, type Place } from "./drawing";
import { usePictures } from "./usePictures";
import { useZoom } from "./useZoom";

const BORDER = 48;
const STEP = 80;
const TOOLS: [boolean, string][] = [
  [false, "Lasso"],
  [true, "Move"],
];
const MARKS: [boolean, string][] = [
  [true, "Pictures"],
  [false, "Points"],
];

interface Props {
  points: number[]; // x and y of each row, from 0 to 1
  clusters: number[]; // of each row, or -1
  lassoed: number[];
  onLasso: (rows: number[]) => void;
}

export function MapView({ points, clusters, lassoed, onLasso }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(canvas);
  const [isPanning, setPanning] = useState(false);
  const [hasPictures, setHasPictures] = useState(true);
  const [loop, setLoop] = useState<Place[]>([]);
  const { transform, scaleBy, moveBy, reset } = useZoom(canvas, isPanning);
  const [pictures, titles] = [usePictures(), news().clusters];

  const places = useMemo(() => {
    const found = new Map<number, Place>();
    clusters.forEach((cluster, row) => {
      const x = transform.applyX(BORDER + (points[2 * row] ?? 0) * (width - 2 * BORDER));
      const y = transform.applyY(BORDER + (points[2 * row + 1] ?? 0) * (height - 2 * BORDER));
      if (cluster >= 0 && x >= 0 && x <= width && y >= 0 && y <= height) found.set(row, [x, y]);
    });
    return found;
  }, [points, clusters, transform, width, height]);

  useEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    const frame = requestAnimationFrame(() => {
      [pen.canvas.width, pen.canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
      pen.scale(devicePixelRatio, devicePixelRatio);
      const pictureOf = hasPictures ? pictures : null;
      draw(pen, {
        places,
        clusterOfRow: clusters,
        clusters: titles,
        lassoed: new Set(lassoed),
        pictureOf,
      });
    });
    return () => cancelAnimationFrame(frame);
  }, [places, clusters, titles, lassoed, hasPictures, pictures, width, height]);

  const takeAllInView = () => onLasso([...places.keys()]);
  const moves = {
    arrowleft: () => moveBy(STEP, 0),
    arrowright: () => moveBy(-STEP, 0),
    arrowup: () => moveBy(0, STEP),
    arrowdown: () => moveBy(0, -STEP),
    "+": () => scaleBy(1.5),
    "=": () => scaleBy(1.5),
    "-": () => scaleBy(1 / 1.5),
  };
  // While there is a grid beside it, that has these keys.
  useKeys({
    v: takeAllInView,
    "0": reset,
    ...(lassoed.length ? { escape: () => onLasso([]) } : moves),
  });

  function onPointerDown(event: PointerEvent) {
    if (isPanning || event.shiftKey || event.button) return;
    canvas.current?.setPointerCapture(event.pointerId);
    setLoop([[event.offsetX, event.offsetY]]);
  }
  function onPointerUp() {
    if (!loop.length) return;
    onLasso([...places].filter(([, place]) => polygonContains(loop, place)).map(([row]) => row));
    setLoop([]);
  }
  return (
    <div class={isPanning ? "map panning" : "map"}>
      <canvas
        ref={canvas}
        aria-label="Map of the pile"
        onPointerDown={onPointerDown}
        onPointerMove={({ offsetX, offsetY }) =>
          loop.length && setLoop((old) => [...old, [offsetX, offsetY]])
        }
        onPointerUp={onPointerUp}
        onPointerCancel={() => setLoop([])}
      />
      <svg class="loop" aria-hidden="true">
        <polygon points={loop.join(" ")} />
      </svg>
      {!lassoed.length && <Lesson />}
      <div class="toolbar">
        <Choice label="A drag" options={TOOLS} value={isPanning} choose={setPanning} />
        <Choice label="Show" options={MARKS} value={hasPictures} choose={setHasPictures} />
        <span class="spacer" />
        <span class="pair">
          <IconButton icon={ZoomOut} label="Zoom out" hint="-" act={moves["-"]} />
          <IconButton icon={ZoomIn} label="Zoom in" hint="+" act={moves["+"]} />
          <IconButton icon={Scan} label="The whole map" hint="0" act={reset} />
        </span>
      </div>
    </div>
  );
}
