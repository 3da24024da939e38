import { useRef, useState } from "preact/hooks";
import type { Box } from "./layout";

const SLACK = 6; // pixels that a click may wander
const EDGE_SPEED = 0.3;

/** A drag with the mouse draws a box, and scrolls beyond the edge. `begin` gives its listener. */
export function useMarquee(begin: () => (box: Box) => void) {
  const [box, setBox] = useState<Box | null>(null);
  const wasDragged = useRef(false);

  function onPointerDown(down: PointerEvent) {
    const scroller = down.currentTarget as HTMLElement;
    const frame = scroller.getBoundingClientRect();
    const placeOf = (at: PointerEvent) => ({
      x: Math.max(0, Math.min(scroller.clientWidth, at.clientX - frame.left)),
      y: Math.min(scroller.scrollHeight, at.clientY - frame.top + scroller.scrollTop),
    });
    const start = placeOf(down);
    wasDragged.current = false;
    if (down.button || down.pointerType === "touch" || start.x >= scroller.clientWidth) return;

    const [onBox, listening] = [begin(), new AbortController()];
    let pointer = down;
    function follow() {
      const { x, y } = placeOf(pointer);
      const [width, height] = [Math.abs(x - start.x), Math.abs(y - start.y)];
      wasDragged.current ||= Math.max(width, height) > SLACK;
      if (!wasDragged.current) return;
      const now = { left: Math.min(x, start.x), top: Math.min(y, start.y), width, height };
      setBox(now);
      onBox(now);
    }
    const edgeScroll = setInterval(() => {
      const inside = Math.max(frame.top, Math.min(frame.bottom, pointer.clientY));
      scroller.scrollTop += EDGE_SPEED * (pointer.clientY - inside);
    }, 16);
    function end() {
      listening.abort();
      clearInterval(edgeScroll);
      setBox(null);
    }
    function onMove(event: PointerEvent) {
      pointer = event;
      follow();
    }
    addEventListener("pointermove", onMove, listening);
    scroller.addEventListener("scroll", follow, listening);
    addEventListener("pointerup", end, listening);
    addEventListener("pointercancel", end, listening);
  }
  return { box, wasDragged, onPointerDown };
}
