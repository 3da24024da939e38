import { useEffect, useState } from "preact/hooks";
import { Room } from "../grid/Room";
import { Changes } from "../parts/Changes";
import { useCall } from "../useCall";
import { Asked, type Finished } from "./Asked";
import { Questions } from "./Questions";

interface Stage {
  turn: number;
  last?: Finished;
  again?: number[]; // the last screen's rows, once its acceptance is undone
}

export function QuestionsScreen() {
  const [{ turn, last, again }, setStage] = useState<Stage>({ turn: 0 });
  const [probe] = useCall("tiles", { rows: last?.accepted.slice(0, 1) ?? [] }).result ?? [];
  const isUndone = probe?.status === "open" && probe.row === last?.accepted[0];
  useEffect(() => {
    if (isUndone) setStage({ turn: turn + 1, again: last?.rows });
  }, [isUndone, turn, last]);
  const onDone = (last: Finished) => setStage({ turn: turn + 1, last });
  return (
    <>
      <div class="toolbar">
        <h1>Questions</h1>
        <p class="if-wide">
          These teach the model most. Correct the wrong guesses, then accept the rest.
        </p>
        <span class="spacer">
          <Changes />
        </span>
      </div>
      <Room>
        {(count) =>
          again ? (
            <Asked key={turn} rows={again} onDone={onDone} />
          ) : (
            <Questions key={turn} count={count} onDone={onDone} />
          )
        }
      </Room>
    </>
  );
}
