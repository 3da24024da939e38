import { useCall } from "../useCall";
import { counted } from "../words";
import { Found } from "./Found";

export function SearchScreen({ text }: { text: string }) {
  const found = useCall("search", { text }, 0);
  const hint = "Any part of a file's name or folder will do, in any letter case.";
  return (
    <>
      <div class="toolbar">
        <h1>
          {found.result && counted(found.result[0]?.rows.length ?? 0)} with “<bdi>{text}</bdi>”
        </h1>
      </div>
      <Found key={text} {...found} hint={hint} none="No readable file has that in its name" />
    </>
  );
}
