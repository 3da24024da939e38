import { select } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

const CLOSEST = 200;

/** The wheel always zooms. A drag moves the map if `isPanning` or with Shift. */
export function useZoom(canvas: RefObject<HTMLCanvasElement | null>, isPanning: boolean) {
  const [transform, setTransform] = useState(zoomIdentity);
  const [behaviour] = useState(() => zoom<HTMLCanvasElement, unknown>().scaleExtent([1, CLOSEST]));
  const target = () => select(canvas.current as HTMLCanvasElement);
  behaviour
    .filter((event) => event.type === "wheel" || isPanning || event.shiftKey)
    .on("zoom", (event) => setTransform(event.transform));
  useLayoutEffect(() => {
    select(canvas.current as HTMLCanvasElement).call(behaviour);
  }, [canvas, behaviour]);
  return {
    transform,
    scaleBy: (factor: number) => behaviour.scaleBy(target(), factor),
    moveBy: (x: number, y: number) =>
      behaviour.translateBy(target(), x / transform.k, y / transform.k),
    reset: () => behaviour.transform(target(), zoomIdentity),
  };
}
