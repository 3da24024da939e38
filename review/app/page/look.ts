// Each class has a colour and a shape, so that neither has to do alone.
import { symbol, symbolsFill } from "d3-shape";

export const colourOf = (look: number) =>
  `oklch(${[0.62, 0.72, 0.55][look % 3]} 0.16 ${(look * 137.5 + 255) % 360})`;

/** An SVG path around the origin. */
export const shapeOf = (look: number, area: number) =>
  symbol(symbolsFill[look % symbolsFill.length], area)() ?? "";
