import { useCallback, useState } from "preact/hooks";
import { addressOf } from "../parts/Picture";

const MOST_KEPT = 600;

/** Images for a canvas. The function is a new one whenever more have loaded. */
export function usePictures() {
  const [kept] = useState(new Map<number, HTMLImageElement>());
  const [loaded, setLoaded] = useState(0);
  return useCallback(
    (row: number) => {
      const image = kept.get(row) ?? Object.assign(new Image(), { src: addressOf(row) });
      image.onload = () => setLoaded(loaded + 1);
      kept.delete(row); // so that the longest unused comes first
      kept.set(row, image);
      if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value as number);
      return image;
    },
    [kept, loaded],
  );
}
