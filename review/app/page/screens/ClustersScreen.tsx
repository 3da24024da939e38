import { useEffect } from "preact/hooks";
import { call, news } from "../connection";
import { Changes } from "../parts/Changes";
import { Progress } from "../parts/Progress";
import { hrefOf } from "../route";
import { counted, number } from "../words";
import { ClusterCard } from "./ClusterCard";

export function ClustersScreen() {
  const { clusters, aside, copies, wouldMove } = news();
  const total = (of: "size" | "checked") => clusters.reduce((sum, one) => sum + one[of], 0);
  const steps = [
    ["Name the clusters.", "Two with one name are one class.", ""],
    ["Answer questions.", "A few screens teach the model most.", "questions"],
    ["Check and save.", "A sample tells how right it is.", "check"],
  ];
  useEffect(() => {
    if (wouldMove !== null) call("catch_up", {}).catch(() => null); // nothing is selected here
  }, [wouldMove]);
  return (
    <div class="overview">
      <div class="toolbar">
        <h1>
          {counted(total("size"))} in {counted(clusters.length, "clusters")}
        </h1>
        <Progress checked={total("checked")} size={total("size")} />
        {aside > 0 && <a href={hrefOf("lists", "aside")}>{number(aside)} set aside</a>}
        {copies > 0 && (
          <a href={hrefOf("lists", "duplicates")}>
            {number(copies)} exact {copies > 1 ? "copies" : "copy"} not counted
          </a>
        )}
        <span class="spacer" />
        <Changes />
      </div>
      <ol class="steps">
        {steps.map(([title, text, screen]) => (
          <li key={title}>
            {screen ? <a href={hrefOf(screen)}>{title}</a> : <b>{title}</b>} <span>{text}</span>
          </li>
        ))}
      </ol>
      <div class="cards">
        {clusters.map((cluster) => (
          <ClusterCard key={cluster.key} cluster={cluster} />
        ))}
      </div>
    </div>
  );
}
