import { Check, Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import { attempt } from "../notices";

export function Path({ path }: { path: string }) {
  const [isCopied, setCopied] = useState(false);
  const copy = async () => setCopied(await attempt(() => navigator.clipboard.writeText(path)));
  return (
    <div class="path">
      <code>{path}</code>
      <button type="button" class="icon" aria-label="Copy the path" title="Copy" onClick={copy}>
        {isCopied ? <Check size={16} /> : <Copy size={16} />}
      </button>
    </div>
  );
}
