import { useEffect, useState } from "preact/hooks";
import { call, news } from "../connection";
import { Screenful } from "../grid/Screenful";
import { attempt } from "../notices";
import { Empty } from "../parts/Empty";
import { Waiting } from "../parts/Waiting";
import { hrefOf, route } from "../route";
import { useCall } from "../useCall";
import { counted, percent } from "../words";

interface Props {
  count: number;
  onLeft: (left: number) => void;
  onDone: () => void;
}

/** The invitation, a screen of the sample, or the estimate. */
export function AuditStep({ count, onLeft, onDone }: Props) {
  const [given] = useState({ count });
  const [isDrawing, setDrawing] = useState(false);
  const { result, error } = useCall("audit", given, 0);
  const { clusters, noun } = news();
  useEffect(() => onLeft(result?.left ?? 0), [result, onLeft]);

  async function draw() {
    setDrawing(true);
    await attempt(async () => {
      await call("draw_audit", {});
      if (route.value[0] === "check") await call("catch_up", {});
    });
    onDone();
  }
  if (!result || isDrawing)
    return <Waiting title={isDrawing ? "Drawing a sample" : "Counting"} error={error} />;
  if (result.left) return <Screenful sections={result.sections} onDone={onDone} />;
  if (clusters.every((one) => one.checked === one.size)) {
    return (
      <Empty title="The whole pile is checked">
        <p>There is nothing left to estimate. Save the model, or export the labels.</p>
      </Empty>
    );
  }
  const { estimate } = result;
  const unnamed = clusters.some((one) => !one.name && one.size);
  return (
    <Empty
      title={
        estimate
          ? `About ${percent(estimate.accuracy)} of the labels are right`
          : "Is it time to stop?"
      }
    >
      {estimate ? (
        <>
          <div class="interval" aria-hidden="true">
            <span style={{ left: percent(estimate.low), right: percent(1 - estimate.high) }} />
            <i style={{ left: percent(estimate.accuracy) }} />
          </div>
          <p>
            <b>
              Between {percent(estimate.low)} and {percent(estimate.high)}
            </b>
            , with 95% confidence. The model had {estimate.right} of {estimate.audited} right. This
            is for the pile as it stood then, with those checked before counted as right.
            {result.aside > 0 &&
              ` It leaves out ${counted(result.aside)} that you set aside, which flatters it if such ones belong in the pile.`}
          </p>
          <p>
            Good enough? Save the model. If not,{" "}
            <a href={hrefOf("questions")}>answer more questions</a>.
          </p>
        </>
      ) : (
        <p>
          Check a few dozen {noun}, drawn at random, to learn how many of all the labels are right.
        </p>
      )}
      {unnamed && <p>Name the clusters first: the guesses of an unnamed one count as wrong.</p>}
      <button type="button" class={estimate ? "" : "primary"} onClick={draw}>
        {estimate ? "Check another sample" : "Start the check"}
      </button>
    </Empty>
  );
}
