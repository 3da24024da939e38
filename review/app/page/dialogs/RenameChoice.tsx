import type { Cluster } from "../protocol";
import { counted } from "../words";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

interface Props {
  kin: Cluster[]; // all with the old name
  name: string;
  done: Done<"name" | "rename">;
}

export function RenameChoice({ kin, name, done }: Props) {
  const [old, checked] = [kin[0]?.name, kin.reduce((sum, one) => sum + one.checked, 0)];
  return (
    <Dialog title={`You have checked ${counted(checked)} as ${old}`} dismiss={done}>
      <button type="button" class="offer" onClick={() => done("rename")}>
        <b>Rename the whole class</b>
        <span>
          All of “{old}” becomes “{name}”, with your answers.
        </span>
      </button>
      <button type="button" class="offer" onClick={() => done("name")}>
        <b>Name only this cluster</b>
        <span>
          Its unchecked members become “{name}”. What you have checked stays “{old}”.
        </span>
      </button>
    </Dialog>
  );
}
