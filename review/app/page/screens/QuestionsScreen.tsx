import { useState } from "preact/hooks";
import { Room } from "../grid/Room";
import { Changes } from "../parts/Changes";
import { Questions } from "./Questions";

export function QuestionsScreen() {
  const [turn, setTurn] = useState(0);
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
        {(count) => <Questions key={turn} count={count} onDone={() => setTurn(turn + 1)} />}
      </Room>
    </>
  );
}
