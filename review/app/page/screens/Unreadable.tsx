import { Path } from "../parts/Path";
import { useCall } from "../useCall";
import { counted, number } from "../words";
import { Found, type Words } from "./Found";

export function Unreadable(words: Words) {
  const { result, error } = useCall("unreadable", {}, 0);
  if (!result?.count) return <Found result={result && []} error={error} {...words} />;
  const { count, files } = result;
  return (
    <div class="unreadable">
      <h2>{counted(count, "files")} could not be read</h2>
      {count > files.length && (
        <p>These are the first {number(files.length)}. Export the table for all.</p>
      )}
      <ul>
        {files.map(({ path, error }) => (
          <li key={path}>
            <Path path={path} />
            <p>{error}</p>
          </li>
        ))}
      </ul>
    </div>
  );
}
