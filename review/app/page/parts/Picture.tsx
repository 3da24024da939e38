import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { connection, link, news } from "../connection";

export const addressOf = (row: number, size = "small") => `pictures/${news().pile}/${size}/${row}`;

interface Props {
  row: number;
  size?: "small" | "large";
  isLazy?: boolean;
}

/** Give it its row as the key. */
export function Picture({ row, size, isLazy }: Props) {
  const image = useRef<HTMLImageElement>(null);
  const [failedIn, setFailedIn] = useState(0); // a connection, so that the next one tries again
  useLayoutEffect(() => {
    const own = image.current;
    return () => own?.removeAttribute("src"); // or a fast scroll leaves a long queue behind it
  }, []);
  if (failedIn && failedIn === connection.value) {
    return <span class="picture missing">{link.value === "up" && "File changed or gone"}</span>;
  }
  return (
    <img
      ref={image}
      class="picture"
      loading={isLazy ? "lazy" : undefined}
      src={addressOf(row, size)}
      alt=""
      draggable={false}
      onError={() => setFailedIn(connection.value)}
    />
  );
}
