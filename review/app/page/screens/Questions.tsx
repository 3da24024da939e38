import { useState } from "preact/hooks";
import { Empty } from "../parts/Empty";
import { Waiting } from "../parts/Waiting";
import { useCall } from "../useCall";
import { Asked, type Finished } from "./Asked";

/** One screen of them, which stays the same whatever befalls the window. */
export function Questions({
  count,
  onDone,
}: {
  count: number;
  onDone: (screen: Finished) => void;
}) {
  const [given] = useState({ count });
  const { result, error } = useCall("questions", given, 0);
  if (!result) return <Waiting title="Learning, and picking what to ask" error={error} />;
  if (result.length) return <Asked rows={result} onDone={onDone} />;
  return (
    <Empty title="There is nothing left to ask">
      <p>The whole pile is checked. Save the model, or export the labels.</p>
    </Empty>
  );
}
