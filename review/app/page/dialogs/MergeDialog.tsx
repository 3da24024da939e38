import { news } from "../connection";
import type { Cluster } from "../protocol";
import { number } from "../words";
import { Picker } from "./Picker";
import type { Done } from "./stack";

export function MergeDialog({ cluster, done }: { cluster: Cluster; done: Done<string> }) {
  const others = news()
    .clusters.filter((one) => one.key !== cluster.key)
    .map((one) => ({ ...one, value: one.key, note: number(one.size) }));
  return (
    <Picker
      title={`Merge ${cluster.title} into`}
      rows={cluster.covers}
      placeholder="Pick a cluster, or type its name"
      all={others}
      done={done}
    >
      <p>They become one cluster, under the other's name if it has one.</p>
    </Picker>
  );
}
