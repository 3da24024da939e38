import { FolderTree, Sheet } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, news } from "../connection";
import { counted } from "../words";
import { Dialog } from "./Dialog";
import type { Done } from "./stack";

const KINDS = {
  link: "They outlive the originals. A hard link takes no room, and an edit shows in both.",
  copy: "They outlive the originals, and take as much room.",
  symlink: "They break if the originals are moved or deleted.",
};
type Kind = keyof typeof KINDS;

async function download() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([await call("table", {})], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
  return "Downloaded labels.csv.";
}

export function ExportDialog({ done }: { done: Done }) {
  const [folder, setFolder] = useState(`${news().model}-sorted`);
  const [kind, setKind] = useState<Kind>("link");
  const [outcome, setOutcome] = useState({ text: "", kind: "" });
  const isBusy = outcome.kind === "busy";

  async function run(work: () => Promise<string>) {
    if (isBusy) return;
    setOutcome({ text: "Working…", kind: "busy" });
    await work().then(
      (text) => setOutcome({ text, kind: "done" }),
      (error: Error) => setOutcome({ text: error.message, kind: "error" }),
    );
  }
  function sort(event: Event) {
    event.preventDefault();
    run(async () => {
      const sorted = await call("sort_into", {
        folder,
        copy: kind === "copy",
        symlink: kind === "symlink",
      });
      return `Sorted ${counted(sorted.count)} into ${sorted.folder}`;
    });
  }
  return (
    <Dialog title="Export the labels" dismiss={done}>
      <p>Checked {news().noun} have your answers, and the rest the model's best guess.</p>
      <h3>As a table</h3>
      <div class="row">
        <p>
          One row a file, with odd characters in its name percent-encoded. Those set aside have no
          label.
        </p>
        <button type="button" onClick={() => run(download)}>
          <Sheet size={16} /> Download CSV
        </button>
      </div>
      <h3>As folders</h3>
      <form onSubmit={sort}>
        <label class="field">
          A new or empty folder, on the computer that runs dcspc
          <input
            required
            value={folder}
            onInput={({ currentTarget }) => setFolder(currentTarget.value)}
          />
        </label>
        <div class="row">
          <select
            aria-label="Kind of file"
            value={kind}
            onChange={({ currentTarget }) => setKind(currentTarget.value as Kind)}
          >
            <option value="link">Hard links, or else copies</option>
            <option value="copy">Copies</option>
            <option value="symlink">Symbolic links</option>
          </select>
          <button type="submit">
            <FolderTree size={16} /> Sort into folders
          </button>
        </div>
        <p>{KINDS[kind]} Those set aside are left out.</p>
      </form>
      <p role="status" class={`outcome ${outcome.kind}`}>
        {outcome.text}
      </p>
    </Dialog>
  );
}
