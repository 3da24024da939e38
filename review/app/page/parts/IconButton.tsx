import type { LucideIcon } from "lucide-preact";

interface Props {
  icon: LucideIcon;
  label: string;
  hint: string; // its key
  disabled?: boolean;
  act: () => unknown;
}

export function IconButton({ icon: Icon, label, hint, disabled, act }: Props) {
  return (
    <button
      type="button"
      class="icon"
      aria-label={label}
      title={`${label} (${hint})`}
      disabled={disabled}
      onClick={() => act()}
    >
      <Icon size={18} />
    </button>
  );
}
