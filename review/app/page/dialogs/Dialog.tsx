import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../parts/IconButton";

interface Props {
  title: string;
  kind?: string;
  dismiss?: () => void;
  onKeyDown?: (event: KeyboardEvent) => void;
  children: ComponentChildren;
}

export function Dialog({ title, kind, dismiss, onKeyDown, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      class={kind}
      aria-label={title}
      onClose={() => (dismiss ? dismiss() : dialog.current?.showModal())}
      onMouseDown={({ target }) => target === dialog.current && dismiss?.()}
      onKeyDown={(event) => {
        if (event.key !== "Escape" || event.isComposing) return onKeyDown?.(event);
        event.preventDefault(); // the browser would close it only later, and drop the next key
        event.stopPropagation();
        dismiss?.();
      }}
    >
      <div class="sheet">
        <h2>
          <bdi>{title}</bdi>
        </h2>
        {children}
        {dismiss && <IconButton icon={X} label="Close" hint="Esc" act={dismiss} />}
      </div>
    </dialog>
  );
}
