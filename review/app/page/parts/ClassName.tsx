import { clusterOf } from "../connection";
import { Marker } from "./Marker";

export function ClassName({ of }: { of: string | null }) {
  const cluster = clusterOf(of);
  if (!cluster) return null;
  return (
    <span class="class-name" title={cluster.title}>
      <Marker look={cluster.look} />
      <bdi>{cluster.title}</bdi>
    </span>
  );
}
