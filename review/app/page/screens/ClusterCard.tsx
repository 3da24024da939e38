import { NameField } from "../parts/NameField";
import { Progress } from "../parts/Progress";
import { Strip } from "../parts/Strip";
import type { Cluster } from "../protocol";
import { hrefOf } from "../route";

function focusNextUnnamed(field: HTMLInputElement) {
  const fields = [...document.querySelectorAll<HTMLInputElement>(".card input")];
  const next = fields.slice(fields.indexOf(field) + 1).find((one) => !one.value);
  (next ?? field.closest(".card")?.querySelector("a"))?.focus();
}

export function ClusterCard({ cluster }: { cluster: Cluster }) {
  return (
    <article class="card">
      <NameField cluster={cluster} onEnter={focusNextUnnamed} />
      <a href={hrefOf("cluster", cluster.key)} aria-label={`Open ${cluster.title}`}>
        <Strip rows={cluster.covers} most={8} />
        <span class="foot">
          <Progress checked={cluster.checked} size={cluster.size} />
          <span class="open">Open</span>
        </span>
      </a>
    </article>
  );
}
