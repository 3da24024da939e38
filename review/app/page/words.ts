import { news } from "./connection";

export const number = (count: number) => count.toLocaleString("en");

export const counted = (count: number, plural = news().noun) =>
  `${number(count)} ${count === 1 ? plural.replace(/s$/, "") : plural}`;

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
