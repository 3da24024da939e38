import { Ellipsis } from "lucide-preact";
import { ClassName } from "../parts/ClassName";
import type { Sample } from "../protocol";

/** Below a question: its guess, its runner-up and any other class. */
export function Guesses({ sample }: { sample: Sample }) {
  const isAside = sample.status === "aside";
  return (
    <div class="guesses">
      <button type="button" tabIndex={-1} class="guess" data-act={isAside ? "takeBack" : "accept"}>
        {isAside ? "Bring back" : <ClassName of={sample.cluster} />}
      </button>
      {sample.runnerUp && (
        <button type="button" tabIndex={-1} class="runner-up" data-act="runnerUp">
          or <ClassName of={sample.runnerUp} />
        </button>
      )}
      <button type="button" tabIndex={-1} class="other" data-act="move" title="Another class (M)">
        <Ellipsis size={16} />
      </button>
    </div>
  );
}
