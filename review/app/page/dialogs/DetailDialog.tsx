import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";
import { clusterOf, news } from "../connection";
import { DEEDS, KEYS_OF_DEEDS } from "../grid/deeds";
import { colourOf } from "../look";
import { ClassName } from "../parts/ClassName";
import { IconButton } from "../parts/IconButton";
import { Path } from "../parts/Path";
import { Picture } from "../parts/Picture";
import { useCall } from "../useCall";
import { number, percent } from "../words";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

const STATUS = { open: "Guessed", checked: "Checked as", aside: "Set aside, from" };
const BUTTONS = { accept: ["Accept", "A"], move: ["Move to…", "M"], aside: ["Set aside", "S"] };

interface Props {
  rows: number[]; // to step through
  start: number;
  done: Done;
}

export function DetailDialog({ rows, start, done }: Props) {
  const [{ index, row }, setPlace] = useState({ index: start, row: rows[start] as number });
  const detail = useCall("detail", { row }).result;
  const { views } = news();

  function step(by: number) {
    const next = rows[index + by];
    if (next !== undefined) setPlace({ index: index + by, row: next });
  }
  function onKeyDown(event: KeyboardEvent) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const deed = KEYS_OF_DEEDS[event.key.toLowerCase()];
    if (event.ctrlKey || event.metaKey || event.altKey || !(by || deed)) return;
    event.preventDefault();
    if (by) step(by);
    else if (deed && !event.repeat) DEEDS[deed]([row]);
  }
  return (
    <Dialog title={detail?.file ?? "…"} kind="detail" dismiss={done} onKeyDown={onKeyDown}>
      <figure tabIndex={-1} autofocus>
        <Picture key={row} row={row} size="large" />
        <figcaption>
          <IconButton icon={ChevronLeft} label="Previous" hint="←" act={() => step(-1)} />
          {row === rows[index] ? `${number(index + 1)} of ${number(rows.length)}` : "A neighbour"}
          {views.length > 1 && ` · views: ${views.join(", ")}`}
          <IconButton icon={ChevronRight} label="Next" hint="→" act={() => step(1)} />
        </figcaption>
      </figure>
      {detail && (
        <aside>
          <p class={`verdict ${detail.status}`}>
            {STATUS[detail.status]} <ClassName of={detail.cluster} />
          </p>
          <div class="buttons">
            {Object.entries(BUTTONS).map(([deed, [label, key]]) => (
              <button
                key={deed}
                type="button"
                onClick={() => DEEDS[deed as keyof typeof BUTTONS]([row])}
              >
                {label} <kbd>{key}</kbd>
              </button>
            ))}
          </div>
          {detail.paths.map((path) => (
            <Path key={path} path={path} />
          ))}
          <h3>Scores</h3>
          {detail.scores.map(({ cluster, score }) => (
            <div key={cluster} class="score">
              <ClassName of={cluster} />
              <progress
                value={score}
                style={{ "--ink": colourOf(clusterOf(cluster)?.look ?? 0) }}
              />
              {percent(score)}
            </div>
          ))}
          <p>Outlier score {detail.outlierScore.toFixed(2)}. Above 1 is unusual.</p>
          <h3>Most like it</h3>
          <div class="neighbours">
            {detail.neighbours.map((one) => (
              <button
                key={one.row}
                type="button"
                title={one.file}
                onClick={({ currentTarget }) => {
                  currentTarget.closest("dialog")?.querySelector("figure")?.focus();
                  setPlace({ index, row: one.row });
                }}
              >
                <Picture row={one.row} />
                <ClassName of={one.cluster} />
              </button>
            ))}
          </div>
        </aside>
      )}
    </Dialog>
  );
}
