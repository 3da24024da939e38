// What a person does. Each tells of its outcome once the server has it on disk.
import { signal } from "@preact/signals";
import { call, clusterOf, news } from "./connection";
import { ClassPicker } from "./dialogs/ClassPicker";
import { RenameChoice } from "./dialogs/RenameChoice";
import { ask } from "./dialogs/stack";
import { attempt, tell } from "./notices";
import type { Cluster } from "./protocol";
import { go, route } from "./route";
import { counted } from "./words";

const STEPS: Record<string, string> = {
  answer: "the last answers",
  aside: "setting aside",
  name: "the naming",
  rename: "the renaming",
  merge: "the merge",
  split: "the split",
  examples: "the examples from training",
};

export const isSaving = signal(false);

/** What has changed nothing is no step, and Z would undo the one before. */
const tellOf = (changed: number, text: string, state: string) =>
  changed ? tell(text, "done") : tell(`Already ${state}`);

export const answer = (rows: number[], name: string) =>
  attempt(async () => {
    const known = news().clusters.map((one) => one.name);
    const given = await call("answer", { rows, name });
    const target = known.includes(given.name) ? given.name : `${given.name}, a new class`;
    tellOf(given.changed, `${counted(given.changed)} → ${target}`, `checked as ${given.name}`);
  });

export const accept = (rows: number[]) =>
  attempt(async () => {
    for (;;) {
      const { unnamed: key, changed } = await call("accept", { rows });
      const unnamed = clusterOf(key);
      if (!unnamed) return tellOf(changed, `Accepted ${counted(changed)}`, "checked");
      if (!(await askName(unnamed))) return false;
    }
  });

export async function move(rows: number[]) {
  const title = `Move ${counted(rows.length)} to`;
  const name = await ask<string>((done) => <ClassPicker title={title} rows={rows} done={done} />);
  return !!name && answer(rows, name);
}

export const moveTo = (rows: number[], cluster: Cluster) =>
  attempt(async () => {
    const name = cluster.name || (await askName(cluster));
    return !!name && answer(rows, name);
  });

export const setAside = (rows: number[]) =>
  attempt(async () => {
    const changed = await call("set_aside", { rows });
    tellOf(changed, `Set ${counted(changed)} aside`, "set aside");
  });

export const takeBack = (rows: number[]) =>
  attempt(async () => {
    const changed = await call("take_back", { rows });
    tellOf(changed, `${counted(changed)} to check again`, "unchecked");
  });

export const undo = (again = false) =>
  attempt(async () => {
    const step = await call("undo", { again });
    if (step) tell(`${again ? "Redid" : "Undid"} ${STEPS[step]}`);
    else tell(`There is nothing to ${again ? "redo" : "undo"}`);
  });

/** Where the old name has answers, only the person knows whether they are to go along. */
export const nameCluster = (cluster: Cluster, name: string) =>
  attempt(async () => {
    const kin = news().clusters.filter((one) => one.name && one.name === cluster.name);
    const hasAnswers = kin.some((one) => one.checked);
    const isRespelt = !!name && name.toLowerCase() === cluster.name.toLowerCase();
    let how: "name" | "rename" | undefined = isRespelt ? "rename" : "name";
    if (name && hasAnswers && !isRespelt) {
      how = await ask((done) => <RenameChoice kin={kin} name={name} done={done} />);
    }
    if (!how) return false;
    const key = await call(how, { key: cluster.key, name });
    if (route.value[0] === "cluster" && key !== cluster.key) go("cluster", key);
    const now = clusterOf(key)?.name;
    if (name) tell(`Named it ${now}`, "done");
    else tell(now ? `Its checked members still make it ${now}` : "Took its name away", "done");
  });

export const save = () =>
  attempt(async () => {
    if (isSaving.value) return;
    isSaving.value = true;
    await call("save", {}).finally(() => (isSaving.value = false));
    tell("Saved the model. A running dcspc serve picks it up by itself.");
  });

async function askName({ key, title, covers }: Cluster) {
  const question = `${title} has no name yet. What are these?`;
  const name = await ask<string>((done) => (
    <ClassPicker title={question} rows={covers} done={done} />
  ));
  if (name) await call("name", { key, name });
  return name;
}
