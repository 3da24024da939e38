import { CheckCheck } from "lucide-preact";
import { accept } from "../actions";
import { call } from "../connection";
import { attempt } from "../notices";
import type { Section } from "../protocol";
import { useKeys } from "../useKeys";
import { Grid } from "./Grid";

/** Questions. A person corrects the wrong guesses, and accepts the rest at once. */
export function Screenful({ sections, onDone }: { sections: Section[]; onDone: () => void }) {
  const finish = () =>
    attempt(async () => {
      const samples = await call("tiles", { rows: sections.flatMap((one) => one.rows) });
      const rest = samples.filter((one) => one.status === "open").map((one) => one.row);
      if (!rest.length || (await accept(rest))) onDone();
    });
  useKeys({ "shift+a": finish });
  const hint = (
    <>
      <kbd>A</kbd> accepts the outlined one, <kbd>R</kbd> takes its runner-up, <kbd>M</kbd> any
      other class, <kbd>S</kbd> sets it aside.
    </>
  );
  return (
    <Grid sections={sections} kind="asked" hint={hint}>
      <button type="button" class="primary" onClick={finish}>
        <CheckCheck size={16} /> Accept the rest and go on <kbd>Shift A</kbd>
      </button>
    </Grid>
  );
}
