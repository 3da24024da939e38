import { news } from "../connection";
import { Picker } from "./Picker";
import type { Done } from "./stack";

interface Props {
  title: string;
  rows: number[]; // that it is about
  done: Done<string>;
}

export function ClassPicker(props: Props) {
  const classes = news()
    .clusters.filter((one) => one.name && one.look === one.id)
    .sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }))
    .map((one) => ({ ...one, value: one.name }));
  const placeholder = classes.length ? "Type a new name, or pick a class" : "Type a name";
  return <Picker {...props} placeholder={placeholder} all={classes} takesNew />;
}
