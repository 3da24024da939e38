import { ChevronLeft, ChevronRight, Merge, Split } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, clusterOf, news } from "../connection";
import { MergeDialog } from "../dialogs/MergeDialog";
import { SplitDialog } from "../dialogs/SplitDialog";
import { ask } from "../dialogs/stack";
import { attempt, tell } from "../notices";
import { Choice } from "../parts/Choice";
import { Empty } from "../parts/Empty";
import { IconButton } from "../parts/IconButton";
import { NameField } from "../parts/NameField";
import { Progress } from "../parts/Progress";
import type { Cluster, Shown } from "../protocol";
import { go, hrefOf, route } from "../route";
import { useKeys } from "../useKeys";
import { Members } from "./Members";

const FILTERS: [Shown, string][] = [
  ["open", "To check"],
  ["checked", "Checked"],
  ["all", "All"],
];
const ORDERS: [boolean, string][] = [
  [false, "Surest first"],
  [true, "Doubtful first"],
];

const split = (cluster: Cluster) =>
  attempt(async () => {
    const count = await ask<number>((done) => <SplitDialog cluster={cluster} done={done} />);
    if (!count) return;
    tell(`Splitting ${cluster.title}…`, "busy");
    await call("split", { key: cluster.key, count });
    tell(`Split ${cluster.title}. The new parts come last.`, "done");
    if (route.value[1] === cluster.key) go("clusters");
  });

const merge = (cluster: Cluster) =>
  attempt(async () => {
    const other = await ask<string>((done) => <MergeDialog cluster={cluster} done={done} />);
    if (!other) return;
    const key = await call("merge", { keys: [other, cluster.key] });
    go("cluster", key);
    tell(`Merged into ${clusterOf(key)?.title}`, "done");
  });

export function ClusterScreen({ clusterKey }: { clusterKey: string }) {
  const [{ clusters }, cluster] = [news(), clusterOf(clusterKey)];
  const [shown, setShown] = useState<Shown>("open");
  const [doubtfulFirst, setDoubtfulFirst] = useState(false);
  const step = (by: number) =>
    go("cluster", clusters.at(((cluster?.id ?? 0) + by) % clusters.length)?.key);
  useKeys({
    "[": () => step(-1),
    "]": () => step(1),
    d: () => setDoubtfulFirst(!doubtfulFirst),
    f: () => setShown(({ open: "checked", checked: "all", all: "open" } as const)[shown]),
    n: () => document.querySelector<HTMLInputElement>(".name-field input")?.select(),
    x: cluster && (() => split(cluster)),
    g: cluster && clusters.length > 1 ? () => merge(cluster) : undefined,
  });
  if (!cluster) {
    return (
      <Empty title="This cluster is gone">
        <p>It has been merged or renamed, or its making was undone.</p>
        <a class="button primary" href={hrefOf("clusters")}>
          See all clusters
        </a>
      </Empty>
    );
  }
  return (
    <>
      <div class="toolbar">
        <span class="title">
          <IconButton icon={ChevronLeft} label="Previous cluster" hint="[" act={() => step(-1)} />
          <NameField cluster={cluster} />
          <IconButton icon={ChevronRight} label="Next cluster" hint="]" act={() => step(1)} />
        </span>
        <Progress checked={cluster.checked} size={cluster.size} />
        <span class="spacer" />
        <Choice label="Show" options={FILTERS} value={shown} choose={setShown} />
        <Choice label="Order" options={ORDERS} value={doubtfulFirst} choose={setDoubtfulFirst} />
        <span class="pair">
          <button
            type="button"
            aria-label="Split"
            title="Split (X)"
            disabled={cluster.size < 2}
            onClick={() => split(cluster)}
          >
            <Split size={16} /> <span class="if-wide">Split</span>
          </button>
          <button
            type="button"
            aria-label="Merge"
            title="Merge (G)"
            disabled={clusters.length < 2}
            onClick={() => merge(cluster)}
          >
            <Merge size={16} /> <span class="if-wide">Merge</span>
          </button>
        </span>
      </div>
      <Members key={`${shown} ${doubtfulFirst}`} {...{ cluster, shown, doubtfulFirst }} />
    </>
  );
}
