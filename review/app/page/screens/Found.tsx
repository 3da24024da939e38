import { Grid } from "../grid/Grid";
import { Empty } from "../parts/Empty";
import { Waiting } from "../parts/Waiting";
import type { Section } from "../protocol";
import type { Loaded } from "../useCall";

export interface Words {
  hint: string;
  none: string;
}

/** Samples from all over the pile, each with its class. */
export function Found({ result, error, hint, none }: Loaded<Section[]> & Words) {
  if (!result) return <Waiting title="Looking through the pile" error={error} />;
  if (result.length) return <Grid sections={result} kind="named" hint={hint} />;
  return (
    <Empty title={none}>
      <p>{hint}</p>
    </Empty>
  );
}
