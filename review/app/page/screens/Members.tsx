import { ArrowUpToLine } from "lucide-preact";
import { news } from "../connection";
import { Grid } from "../grid/Grid";
import { Empty } from "../parts/Empty";
import type { Cluster, Shown } from "../protocol";
import { hrefOf } from "../route";
import { useCall } from "../useCall";

interface Props {
  cluster: Cluster;
  shown: Shown;
  doubtfulFirst: boolean;
}

export function Members({ cluster, shown, doubtfulFirst }: Props) {
  const given = { key: cluster.key, shown, doubtful_first: doubtfulFirst };
  const sections = useCall("members", given).result;
  if (!sections) return null;
  if (sections.length) {
    const hint = (
      <>
        Click or drag over those that do not belong, and move them. Then <ArrowUpToLine size={14} />{" "}
        on a picture selects all down to it, to accept.
      </>
    );
    return <Grid sections={sections} kind="plain" hint={hint} />;
  }
  if (shown === "checked") {
    return (
      <Empty title="None is checked yet">
        <p>Those that you accept or move here will show in this place.</p>
      </Empty>
    );
  }
  const { clusters } = news();
  const inTurn = [...clusters.slice(cluster.id), ...clusters.slice(0, cluster.id)];
  const next = inTurn.find((one) => one.checked < one.size);
  return (
    <Empty title={cluster.size ? `All of ${cluster.title} is checked` : "This cluster is empty"}>
      {!next && <p>So is the whole pile. Save the model, or export the labels.</p>}
      <a class="button primary" href={next ? hrefOf("cluster", next.key) : hrefOf("clusters")}>
        {next ? `Go on to ${next.title}` : "See all clusters"}
      </a>
    </Empty>
  );
}
