import { Sparkles } from "lucide-preact";
import { call, news } from "../connection";
import { attempt } from "../notices";
import { useKeys } from "../useKeys";
import { counted } from "../words";

const takeLesson = () => attempt(() => call("catch_up", {}));

/** Offers what the model has learned meanwhile. Nothing moves on the screen unasked. */
export function Lesson() {
  const { wouldMove, isLearning } = news();
  useKeys({ l: takeLesson });
  if (!wouldMove) return <span class="learning">{isLearning && "Learning…"}</span>;
  return (
    <button type="button" class="lesson" title="Apply what it has learned (L)" onClick={takeLesson}>
      <Sparkles size={15} /> Regroup {counted(wouldMove)}
    </button>
  );
}
