import { Screenful } from "../grid/Screenful";
import { Waiting } from "../parts/Waiting";
import { useCall } from "../useCall";

export interface Finished {
  rows: number[];
  accepted: number[];
}

/** Only now does the tab take the lesson, so none reaches a screen that was opened meanwhile. */
export function Asked({ rows, onDone }: { rows: number[]; onDone: (screen: Finished) => void }) {
  const { result, error } = useCall("ask", { rows }, 0);
  if (!result) return <Waiting title="Learning, and picking what to ask" error={error} />;
  return <Screenful sections={result} onDone={(accepted) => onDone({ rows, accepted })} />;
}
