import { useState } from "preact/hooks";
import { Room } from "../grid/Room";
import { AuditStep } from "./AuditStep";

export function CheckScreen() {
  const [turn, setTurn] = useState(0);
  const [left, setLeft] = useState(0);
  return (
    <>
      <div class="toolbar">
        <h1>Check</h1>
        <p class="if-wide">Drawn at random. Look at every one, or the estimate will flatter.</p>
        <span class="spacer">{left > 0 && `${left} to go`}</span>
      </div>
      <Room>
        {(count) => (
          <AuditStep key={turn} count={count} onLeft={setLeft} onDone={() => setTurn(turn + 1)} />
        )}
      </Room>
    </>
  );
}
