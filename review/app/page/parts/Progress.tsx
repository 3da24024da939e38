import { number } from "../words";

export function Progress({ checked, size }: { checked: number; size: number }) {
  const isDone = size > 0 && checked === size;
  return (
    <span class={isDone ? "progress done" : "progress"}>
      <progress value={checked} max={size || 1} aria-hidden="true" />
      <span>
        {isDone ? `All ${number(size)} checked` : `${number(checked)} of ${number(size)} checked`}
      </span>
    </span>
  );
}
