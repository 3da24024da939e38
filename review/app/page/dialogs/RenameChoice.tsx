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
  const offers = [
    ["rename", "Rename the whole class", `All of “${old}” becomes “${name}”, with your answers.`],
    [
      "name",
      "Name only this cluster",
      `Its unchecked members become “${name}”. What you have checked stays “${old}”.`,
    ],
  ] as const;
  return (
    <Dialog title={`You have checked ${counted(checked)} as ${old}`} dismiss={done}>
      {/* Enter takes the first, which should leave other clusters alone. */}
      {(kin.length > 1 ? [...offers].reverse() : offers).map(([how, title, text]) => (
        <button key={how} type="button" class="offer" onClick={() => done(how)}>
          <b>{title}</b>
          <span>{text}</span>
        </button>
      ))}
    </Dialog>
  );
}
