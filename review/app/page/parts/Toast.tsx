import { X } from "lucide-preact";
import { notice } from "../notices";

export function Toast() {
  const now = notice.value;
  return (
    <div class="toasts" role="status">
      {now && (
        <p class={`toast ${now.kind}`}>
          {now.kind === "busy" && <span class="spinner" />}
          <span>{now.text}</span>
          {now.kind === "done" && <small>Z undoes it</small>}
          {now.kind === "error" && (
            <button type="button" aria-label="Dismiss" onClick={() => (notice.value = null)}>
              <X size={16} />
            </button>
          )}
        </p>
      )}
    </div>
  );
}
