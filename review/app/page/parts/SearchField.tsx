import { Search } from "lucide-preact";
import { useRef } from "preact/hooks";
import { go } from "../route";
import { useKeys } from "../useKeys";

export function SearchField() {
  const field = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => field.current?.select() });

  function onKeyDown({ key, isComposing }: KeyboardEvent) {
    const text = field.current?.value.trim();
    if (isComposing || (key !== "Enter" && key !== "Escape")) return;
    field.current?.blur();
    if (key === "Enter" && text) go("search", text);
  }
  return (
    <label class="search">
      <Search size={15} />
      <input
        ref={field}
        type="search"
        aria-label="Find a file"
        placeholder="Find"
        onKeyDown={onKeyDown}
      />
    </label>
  );
}
