import { useState } from "preact/hooks";
import type { Cluster } from "../protocol";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

const MOST_PARTS = 20;

export function SplitDialog({ cluster, done }: { cluster: Cluster; done: Done<number> }) {
  const [count, setCount] = useState("2");
  function onSubmit(event: Event) {
    event.preventDefault();
    done(Number(count));
  }
  return (
    <Dialog title={`Split ${cluster.title}`} dismiss={done}>
      <p>
        If it mixes kinds, the model parts them by their looks, as its tree branches.
        {cluster.name && " The parts keep the name until you give them others."}
      </p>
      <form class="row" onSubmit={onSubmit}>
        <label>
          Into{" "}
          <input
            type="number"
            required
            min={2}
            max={Math.min(MOST_PARTS, cluster.size)}
            value={count}
            onInput={({ currentTarget }) => setCount(currentTarget.value)}
          />{" "}
          parts
        </label>
        <button type="submit" class="primary">
          Split
        </button>
      </form>
    </Dialog>
  );
}
