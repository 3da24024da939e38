import { news } from "../connection";
import { ClassName } from "../parts/ClassName";
import { Strip } from "../parts/Strip";
import type { Cluster } from "../protocol";
import { number } from "../words";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

export function MergeDialog({ cluster, done }: { cluster: Cluster; done: Done<string> }) {
  const others = news().clusters.filter((one) => one.key !== cluster.key);
  return (
    <Dialog title={`Merge ${cluster.title} into`} kind="picker" dismiss={done}>
      <Strip rows={cluster.covers} most={8} />
      <p>They become one cluster, under the other's name if it has one.</p>
      <div class="options">
        {others.map(({ key, size, covers }) => (
          <button key={key} type="button" onClick={() => done(key)}>
            <ClassName of={key} />
            <small>{number(size)}</small>
            <Strip rows={covers} most={4} />
          </button>
        ))}
      </div>
    </Dialog>
  );
}
