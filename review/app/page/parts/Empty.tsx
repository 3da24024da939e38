import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  isBusy?: boolean;
  children?: ComponentChildren;
}

export function Empty({ title, isBusy, children }: Props) {
  return (
    <div class="empty" aria-busy={isBusy}>
      {isBusy && <span class="spinner" />}
      <h2>{title}</h2>
      {children}
    </div>
  );
}
