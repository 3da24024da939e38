import { colourOf, shapeOf } from "../look";

export function Marker({ look }: { look: number }) {
  return (
    <svg class="marker" viewBox="-9 -9 18 18" aria-hidden="true">
      <path d={shapeOf(look, 120)} fill={colourOf(look)} />
    </svg>
  );
}
