import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { nameCluster } from "../actions";
import type { Cluster } from "../protocol";
import { Marker } from "./Marker";

export const LONGEST_NAME = 100;

interface Props {
  cluster: Cluster;
  onEnter?: (field: HTMLInputElement) => void;
}

/** The name is given when the field is left. */
export function NameField({ cluster, onEnter }: Props) {
  const [draft, setDraft] = useState<string | null>(null);
  const unsent = useRef<string | null>(null);

  useLayoutEffect(() => {
    const warn = (event: Event) => unsent.current !== null && event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, []);

  async function commit() {
    const name = unsent.current?.trim();
    unsent.current = null;
    if (name !== undefined && name !== cluster.name) await nameCluster(cluster, name);
    setDraft(unsent.current);
  }
  function onKeyDown(event: KeyboardEvent) {
    const field = event.currentTarget as HTMLInputElement;
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    if (event.key === "Escape") unsent.current = null;
    event.preventDefault();
    field.blur();
    if (event.key === "Enter") onEnter?.(field);
  }
  return (
    <label class={cluster.name ? "name-field" : "name-field unnamed"}>
      <Marker look={cluster.look} />
      <input
        value={draft ?? cluster.name}
        placeholder={`Name cluster ${cluster.id}`}
        aria-label={`Name of cluster ${cluster.id}`}
        maxLength={LONGEST_NAME}
        autocomplete="off"
        onInput={({ currentTarget }) => {
          unsent.current = currentTarget.value;
          setDraft(currentTarget.value);
        }}
        onBlur={() => document.hasFocus() && commit()}
        onKeyDown={onKeyDown}
      />
    </label>
  );
}
