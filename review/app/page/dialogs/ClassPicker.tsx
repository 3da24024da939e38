import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { news } from "../connection";
import { Marker } from "../parts/Marker";
import { LONGEST_NAME } from "../parts/NameField";
import { Strip } from "../parts/Strip";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

const folded = (name: string) => name.normalize().toLowerCase();

interface Props {
  title: string;
  rows: number[]; // that it is about
  done: Done<string>;
}

export function ClassPicker({ title, rows, done }: Props) {
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState(0);
  const [typed, wanted] = [text.trim(), folded(text.trim())];
  const classes = news()
    .clusters.filter((one) => one.name && one.look === one.id && folded(one.name).includes(wanted))
    .sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  // What is typed comes first, so that Enter never gives a longer name than was meant.
  const exact = classes.find((one) => folded(one.name) === wanted);
  const first = typed ? [exact ?? { name: typed, look: -1, covers: [] }] : [];
  const options = [...first, ...classes.filter((one) => one !== exact)];
  const active = typed ? chosen : chosen - 1;

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) setChosen(Math.max(0, Math.min(options.length - (typed ? 1 : 0), chosen + step)));
    else if (options[active]) done(options[active].name);
  }
  return (
    <Dialog title={title} kind="picker" dismiss={done}>
      <Strip rows={rows} most={8} />
      <input
        autofocus
        role="combobox"
        aria-label="Class"
        aria-expanded
        aria-controls="classes"
        aria-activedescendant={`class-${active}`}
        placeholder={options.length ? "Type a new name, or pick a class" : "Type a name"}
        maxLength={LONGEST_NAME}
        autocomplete="off"
        value={text}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          setChosen(0);
        }}
        onKeyDown={onKeyDown}
      />
      <div id="classes" class="options" role="listbox">
        {options.map(({ name, look, covers }, at) => (
          <button
            key={name}
            ref={(own) => void (at === active && own?.scrollIntoView({ block: "nearest" }))}
            id={`class-${at}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={at === active}
            onClick={() => done(name)}
          >
            {look < 0 ? <Plus size={16} /> : <Marker look={look} />}
            <bdi>{name}</bdi>
            {look < 0 ? <small>new class</small> : <Strip rows={covers} most={4} />}
          </button>
        ))}
      </div>
    </Dialog>
  );
}
