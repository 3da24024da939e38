import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** An element's inner width and height, once it has them. */
export function useSize(element: RefObject<HTMLElement | null>) {
  const [[width, height], setSize] = useState([0, 0]);
  useLayoutEffect(() => {
    const own = element.current as HTMLElement;
    const measure = () => setSize([own.clientWidth, own.clientHeight]);
    const observer = new ResizeObserver(measure);
    observer.observe(own);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return { width, height };
}
