import { useMemo, useState } from "preact/hooks";
import { news } from "../connection";
import { Grid } from "../grid/Grid";
import { MapView } from "../map/MapView";
import { Empty } from "../parts/Empty";
import { Waiting } from "../parts/Waiting";
import type { Section } from "../protocol";
import { useCall } from "../useCall";
import { counted } from "../words";

export function MapScreen() {
  const { result: points, error } = useCall("map_points", {}, 0);
  const clusters = useCall("map_clusters", {}).result;
  const [{ sections, turn }, setLassoed] = useState({ sections: [] as Section[], turn: 0 });
  const rows = useMemo(() => sections.flatMap((one) => one.rows), [sections]);
  if (!points || !clusters) return <Waiting title="Laying out the map" error={error} />;

  function onLasso(rows: number[]) {
    const byCluster = news().clusters.map(({ title }) => ({ title, rows: [] as number[] }));
    for (const row of rows) byCluster[clusters?.[row] ?? -1]?.rows.push(row);
    const filled = byCluster.filter((one) => one.rows.length);
    setLassoed({ sections: filled.sort((a, b) => b.rows.length - a.rows.length), turn: turn + 1 });
  }

  return (
    <div class="map-screen">
      <MapView points={points} clusters={clusters} lassoed={rows} onLasso={onLasso} />
      <div class="room">
        {rows.length ? (
          <Grid
            key={turn}
            sections={sections}
            kind="named"
            startsPicked
            hint={`${counted(rows.length)} in the lasso`}
          />
        ) : (
          <Empty title="Draw around some points">
            <p>
              Like {news().noun} lie near each other. Those in your lasso show here, to accept or
              move.
            </p>
            <p>Scroll to zoom, and hold Shift to drag the map.</p>
            <p class="if-wide">
              By keys: the arrows move it, <kbd>+</kbd> and <kbd>-</kbd> zoom, and <kbd>V</kbd>{" "}
              takes all in view.
            </p>
          </Empty>
        )}
      </div>
    </div>
  );
}
