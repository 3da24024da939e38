import { Download, Keyboard, Redo2, Undo2 } from "lucide-preact";
import { save, undo } from "../actions";
import { news } from "../connection";
import { ExportDialog } from "../dialogs/ExportDialog";
import { KeysDialog } from "../dialogs/KeysDialog";
import { ask } from "../dialogs/stack";
import { go, hrefOf, route } from "../route";
import { useKeys } from "../useKeys";
import { IconButton } from "./IconButton";
import { SaveButton } from "./SaveButton";
import { SearchField } from "./SearchField";

const SCREENS = ["Clusters", "Questions", "Map", "Tree", "Lists", "Check"];

const showKeys = () => ask((done) => <KeysDialog done={done} />);
const showExport = () => ask((done) => <ExportDialog done={done} />);
const redo = () => undo(true);

export function Header() {
  const { canUndo, canRedo, model } = news();
  const current = (route.value[0] ?? "clusters").replace(/^cluster$/, "clusters");
  useKeys({
    ...Object.fromEntries(SCREENS.map((name, at) => [at + 1, () => go(name.toLowerCase())])),
    z: undo,
    "mod+z": undo,
    "shift+z": redo,
    "mod+shift+z": redo,
    "mod+y": redo,
    "mod+s": save,
    e: showExport,
    "?": showKeys,
  });
  return (
    <header>
      <span class="brand" title={model}>
        <b>dcspc</b> {model.split(/[/\\]/).at(-1)}
      </span>
      <nav aria-label="Screens">
        {SCREENS.map((name) => (
          <a
            key={name}
            href={hrefOf(name.toLowerCase())}
            aria-current={name.toLowerCase() === current ? "page" : undefined}
          >
            {name}
          </a>
        ))}
      </nav>
      <SearchField />
      <div class="tools">
        <IconButton icon={Undo2} label="Undo" hint="Z" disabled={!canUndo} act={undo} />
        <IconButton icon={Redo2} label="Redo" hint="Shift+Z" disabled={!canRedo} act={redo} />
        <IconButton icon={Keyboard} label="Keys" hint="?" act={showKeys} />
        <button type="button" aria-label="Export" title="Table or folders (E)" onClick={showExport}>
          <Download size={16} />
          <span class="if-wide">Export</span>
        </button>
        <SaveButton />
      </div>
    </header>
  );
}
