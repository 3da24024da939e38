// What can be done to some samples. Each tells whether it was done.
import { accept, move, moveTo, setAside, takeBack } from "../actions";
import { call, clusterOf } from "../connection";
import { attempt } from "../notices";

const runnerUp = (rows: number[]) =>
  attempt(async () => {
    if (rows.length > 1) throw new Error("Each has its own runner-up. Select one, or press M.");
    const [sample] = await call("tiles", { rows });
    const cluster = clusterOf(sample?.runnerUp);
    return cluster ? moveTo(rows, cluster) : move(rows);
  });

export const DEEDS = { accept, runnerUp, move, aside: setAside, takeBack };

export type Deed = keyof typeof DEEDS;

export const KEYS_OF_DEEDS: Record<string, Deed> = {
  a: "accept",
  r: "runnerUp",
  m: "move",
  s: "aside",
  backspace: "takeBack",
  delete: "takeBack",
};
