import { news } from "../connection";
import { Picture } from "./Picture";

/** A few samples, to recognise a cluster or a selection by. */
export function Strip({ rows, most }: { rows: number[]; most: number }) {
  const [across, down] = news().sheet;
  const shown = across > 1 ? Math.ceil(most / 2) : most;
  return (
    <span class={across > 1 ? "strip of-views" : "strip"} style={{ "--shape": across / down }}>
      {rows.slice(0, shown).map((row) => (
        <Picture key={row} row={row} isLazy />
      ))}
    </span>
  );
}
