import { useMemo, useState } from "preact/hooks";
import { news } from "../connection";
import { Grid } from "../grid/Grid";
import { ClassName } from "../parts/ClassName";
import { Empty } from "../parts/Empty";
import { Strip } from "../parts/Strip";
import { Waiting } from "../parts/Waiting";
import type { Tree } from "../protocol";
import { useCall } from "../useCall";
import { counted, number } from "../words";

type Span = { start: number; stop: number };

export function TreeScreen() {
  const keys = news().clusters.map((one) => one.key);
  const { result: tree, error } = useCall("tree", {}, keys.join());
  if (tree === undefined) return <Waiting title="Drawing the tree" error={error} />;
  if (tree) return <Branches tree={tree} />;
  return (
    <Empty title="This model has no tree">
      <p>Train it again, with the default method or with cmhhc, to get one.</p>
    </Empty>
  );
}

function Branches({ tree }: { tree: Tree }) {
  const [opened, setOpened] = useState({ of: tree, start: 0, stop: 0, rows: [] as number[] });
  const { start, stop, rows } = opened;
  const sections = useMemo(() => [{ title: "", rows }], [rows]);
  const isOpen = (span: Span) => opened.of === tree && start <= span.start && span.stop <= stop;
  const open = (span: Span) => () => {
    const below = tree.branches.slice(span.start, span.stop).flatMap((one) => one.rows);
    setOpened({ of: tree, start: span.start, stop: span.stop, rows: below });
  };
  const count = tree.branches.length;
  return (
    <div class="map-screen">
      <div class="tree">
        <p>
          Like {news().noun} share a branch. The dashed line is where the clusters are cut, and a
          number is the k at which its branch parts.
        </p>
        <div class="drawing">
          <div class="forks">
            <svg viewBox={`0 0 1 ${count}`} preserveAspectRatio="none" aria-hidden="true">
              <path d={tree.lines} />
              <path class="cut" d={`M${tree.cut} 0V${count}`} />
            </svg>
            {tree.forks.map((fork) => (
              <button
                key={fork.k}
                type="button"
                style={{ left: `${100 * fork.x}%`, top: `${(100 * fork.y) / count}%` }}
                aria-label={`The branch that parts at k = ${fork.k}`}
                aria-pressed={isOpen(fork)}
                onClick={open(fork)}
              >
                {fork.k}
              </button>
            ))}
          </div>
          <div>
            {tree.branches.map((branch, at) => (
              <button
                key={at}
                type="button"
                class="branch"
                aria-pressed={isOpen({ start: at, stop: at + 1 })}
                onClick={open({ start: at, stop: at + 1 })}
              >
                <Strip rows={branch.rows} most={6} />
                <span>
                  <ClassName of={branch.cluster} />
                  <small>{number(branch.rows.length)}</small>
                </span>
              </button>
            ))}
          </div>
        </div>
      </div>
      <div class="room">
        {rows.length ? (
          <Grid
            key={`${start} ${stop} ${rows.length}`}
            sections={sections}
            kind="named"
            startsPicked
            hint={`${counted(rows.length)} on the branch`}
          />
        ) : (
          <Empty title="Pick a branch">
            <p>Its {news().noun} show here, to accept or to move to a class of their own.</p>
          </Empty>
        )}
      </div>
    </div>
  );
}
