import { signal } from "@preact/signals";

export interface Notice {
  text: string;
  kind: "done" | "plain" | "error" | "busy";
}

const SHOWN_MS = 4000;

export const notice = signal<Notice | null>(null);

/** What is "done" can be undone. An error stays until the next notice. */
export function tell(text: string, kind: Notice["kind"] = "plain") {
  const own = { text, kind };
  notice.value = own;
  if (kind === "done" || kind === "plain") {
    setTimeout(() => {
      if (notice.value === own) notice.value = null;
    }, SHOWN_MS);
  }
}

/** Whether the work was done. If it fails, the person is told why. */
export async function attempt(work: () => Promise<unknown>) {
  try {
    return (await work()) !== false;
  } catch (error) {
    tell((error as Error).message, "error");
    return false;
  }
}
