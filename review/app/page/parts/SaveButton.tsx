import { Check, Save } from "lucide-preact";
import { isSaving, save } from "../actions";
import { news } from "../connection";

export function SaveButton() {
  if (news().isSaved && !isSaving.value) {
    return (
      <span class="save saved" title="The saved model has learned every answer">
        <Check size={16} /> Model up to date
      </span>
    );
  }
  return (
    <button
      type="button"
      class="save behind"
      title="Your answers are on disk. Save to put them into the model (Ctrl+S)"
      disabled={isSaving.value}
      onClick={save}
    >
      <Save size={16} /> {isSaving.value ? "Saving…" : "Model behind: save"}
    </button>
  );
}
