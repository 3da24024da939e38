import { Sparkles } from "lucide-preact";
import { news } from "../connection";
import { hrefOf } from "../route";
import { counted } from "../words";

/** What the last lesson has changed. */
export function Changes() {
  const { moved } = news();
  if (!moved) return null;
  return (
    <a class="lesson" href={hrefOf("lists", "changes")}>
      <Sparkles size={15} /> <span class="if-wide">The model has learned:</span> {counted(moved)}{" "}
      moved
    </a>
  );
}
