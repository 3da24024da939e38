import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, news } from "./connection";
import type { Calls } from "./protocol";

export interface Loaded<Result> {
  result?: Result;
  error?: string;
}

/**
 * A call's result, fetched again when its arguments or `turn` change. The last one stays meanwhile,
 * and only one call is under way, however fast the arguments change.
 */
export function useCall<Name extends keyof Calls>(
  name: Name,
  given: Calls[Name][0],
  turn: string | number = news().version,
): Loaded<Calls[Name][1]> {
  const [loaded, setLoaded] = useState<Loaded<Calls[Name][1]>>({});
  const job = useRef({ isRunning: false, wanted: "", given }).current;
  const wanted = JSON.stringify([given, turn]);
  Object.assign(job, { wanted, given });

  useLayoutEffect(() => {
    async function load() {
      job.isRunning = true;
      for (let done = ""; done !== job.wanted;) {
        done = job.wanted;
        const outcome = await call(name, job.given).then(
          (result) => ({ result }),
          (error: Error) => ({ error: error.message }),
        );
        setLoaded((before) => ({ result: before.result, ...outcome }));
      }
      job.isRunning = false;
    }
    if (wanted && !job.isRunning) load();
  }, [name, wanted, job]);
  return loaded;
}
