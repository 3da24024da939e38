import { CheckCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { accept } from "../actions";
import { call } from "../connection";
import { attempt } from "../notices";
import type { Section } from "../protocol";
import { useKeys } from "../useKeys";
import { Grid } from "./Grid";

interface Props {
  sections: Section[];
  onDone: (accepted: number[]) => void;
}

/** Questions. A person corrects the wrong guesses, and accepts the rest of what they have seen. */
export function Screenful({ sections, onDone }: Props) {
  const [seen] = useState(new Set<number>());
  const finish = () =>
    attempt(async () => {
      const samples = await call("tiles", { rows: [...seen] });
      const rest = samples.filter((one) => one.status === "open").map((one) => one.row);
      if (!rest.length || (await accept(rest))) onDone(rest);
    });
  useKeys({ "shift+a": finish });
  const hint = (
    <>
      <kbd>A</kbd> accepts the outlined one, <kbd>R</kbd> takes its runner-up, <kbd>M</kbd> any
      other class, <kbd>S</kbd> sets it aside.
    </>
  );
  return (
    <Grid sections={sections} kind="asked" hint={hint} seen={seen}>
      {/* The second click of two would fall on the next screen. */}
      <button type="button" class="primary" onClick={({ detail }) => detail < 2 && finish()}>
        <CheckCheck size={16} /> Accept the rest and go on <kbd>Shift A</kbd>
      </button>
    </Grid>
  );
}
