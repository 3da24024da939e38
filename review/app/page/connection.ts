// The socket to the server. The page shows only what has come back through it.
import { batch, signal } from "@preact/signals";
import { tell } from "./notices";
import type { Calls, Cluster, News } from "./protocol";

const POLL_MS = 400;
const SILENCE_MS = 4000;
const RELOADED = "reloaded";

export const latest = signal<News | null>(null);
export const link = signal<"up" | "silent" | "gone">("up");
export const connection = signal(0); // how many there have been
export const trouble = signal("");

interface Reply {
  id: number;
  result?: unknown;
  error?: string;
  news?: News | null;
  trouble?: string;
}

const waiting = new Map<number, (reply: Omit<Reply, "id">) => void>();
let socket: WebSocket;
let lastId = 0;

/** Nothing is drawn before the first. */
export const news = () => latest.value as News;

export const clusterOf = (key: string | null | undefined): Cluster | undefined =>
  news().clusters.find((one) => one.key === key);

export function call<Name extends keyof Calls>(name: Name, given: Calls[Name][0]) {
  return new Promise<Calls[Name][1]>((resolve, reject) => {
    if (socket.readyState !== WebSocket.OPEN) throw new Error("The server is gone.");
    waiting.set(++lastId, ({ result, error }) =>
      error ? reject(new Error(error)) : resolve(result as Calls[Name][1]),
    );
    socket.send(JSON.stringify({ id: lastId, call: name, with: given }));
  });
}

export function connect() {
  socket = new WebSocket(new URL("socket", location.href.replace("http", "ws")));
  socket.onopen = () => {
    if (connection.value++) tell("The connection is back, and this screen has started afresh.");
    poll();
  };
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    link.value = "gone";
    for (const settle of waiting.values()) settle({ error: "The server is gone." });
    waiting.clear();
    setTimeout(connect, 1000); // a tunnel may come back
  };
}

export function explainReload() {
  if (!sessionStorage.getItem(RELOADED)) return;
  sessionStorage.removeItem(RELOADED);
  tell(
    "The pile or the model has changed. These are its clusters now, with your answers.",
    "error",
  );
}

function receive(reply: Reply) {
  const [before, now] = [latest.peek(), reply.news];
  if (now && (now.hasNewPile || (before && before.pile !== now.pile))) {
    socket.onmessage = null; // rows have other meanings now
    sessionStorage.setItem(RELOADED, "yes");
    history.replaceState(null, "", "#clusters");
    return location.reload();
  }
  batch(() => {
    if (now) latest.value = { ...now, version: `${connection.value}.${now.version}` };
    trouble.value = reply.trouble ?? latest.value?.trouble ?? "";
    link.value = "up";
  });
  waiting.get(reply.id)?.(reply);
  waiting.delete(reply.id);
}

/** This brings what other tabs and the learner have done, and tells if the server hangs. */
async function poll() {
  const own = socket;
  while (own.readyState === WebSocket.OPEN) {
    const alarm = setTimeout(() => (link.value = "silent"), SILENCE_MS);
    await call("poll", {}).catch(() => null);
    clearTimeout(alarm);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
