import { Plus } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Marker } from "../parts/Marker";
import { LONGEST_NAME } from "../parts/NameField";
import { Strip } from "../parts/Strip";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

const folded = (text: string) => text.normalize().toLowerCase();

export interface Option {
  value: string;
  title: string;
  note?: string;
  look?: number; // a new class has none
  covers: number[];
}

interface Props {
  title: string;
  rows: number[]; // that it is about
  placeholder: string;
  all: Option[];
  takesNew?: boolean;
  done: Done<string>;
  children?: ComponentChildren;
}

/** A list that typing narrows. Enter takes nothing until one has typed or used the arrows. */
export function Picker({ title, rows, placeholder, all, takesNew, done, children }: Props) {
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState(0);
  const [typed, wanted] = [text.trim(), folded(text.trim())];
  const rank = ({ title }: Option) =>
    folded(title) === wanted ? 0 : folded(title).startsWith(wanted) ? 1 : 2;
  const options = all
    .filter((one) => folded(one.title).includes(wanted))
    .sort((a, b) => rank(a) - rank(b));
  // What is typed comes first, so that Enter never gives a longer name than was meant.
  if (takesNew && typed && !options.some((one) => folded(one.title) === wanted)) {
    options.unshift({ value: typed, title: typed, note: "new class", covers: [] });
  }
  const active = typed ? chosen : chosen - 1;

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) setChosen(Math.max(0, Math.min(options.length - (typed ? 1 : 0), chosen + step)));
    else if (options[active]) done(options[active].value);
  }
  return (
    <Dialog title={title} kind="picker" dismiss={done}>
      <Strip rows={rows} most={8} />
      {children}
      <input
        autofocus
        role="combobox"
        aria-label={placeholder}
        aria-expanded
        aria-controls="options"
        aria-activedescendant={`option-${active}`}
        placeholder={placeholder}
        maxLength={LONGEST_NAME}
        autocomplete="off"
        value={text}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          setChosen(0);
        }}
        onKeyDown={onKeyDown}
      />
      <div id="options" class="options" role="listbox">
        {options.map(({ value, title, note, look, covers }, at) => (
          <button
            key={value}
            ref={(own) => void (at === active && own?.scrollIntoView({ block: "nearest" }))}
            id={`option-${at}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={at === active}
            onClick={() => done(value)}
          >
            {look === undefined ? <Plus size={16} /> : <Marker look={look} />}
            <bdi>{title}</bdi>
            {note && <small>{note}</small>}
            {covers.length > 0 && <Strip rows={covers} most={4} />}
          </button>
        ))}
      </div>
    </Dialog>
  );
}
