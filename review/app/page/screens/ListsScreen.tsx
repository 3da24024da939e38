import { hrefOf } from "../route";
import { Findings } from "./Findings";
import { Listing } from "./Listing";
import { Unreadable } from "./Unreadable";

const LISTS = {
  outliers: ["Outliers", "Far from every cluster, the farthest first.", "No outliers"],
  new_classes: [
    "Possible new classes",
    "Groups of outliers that resemble each other. Select one, and move it to a new class.",
    "No group of outliers stands out",
  ],
  duplicates: [
    "Duplicates",
    "The same, or nearly. Exact copies show once with their count, and share an answer.",
    "No duplicates",
  ],
  mistakes: [
    "Likely mistakes",
    "Answers that your other answers speak against. Move those that are wrong.",
    "No answer looks mistaken",
  ],
  changes: [
    "Last moved",
    "Those that changed class when the model last learned.",
    "Nothing has moved",
  ],
  aside: [
    "Set aside",
    "They teach nothing, and are left out of exports. Uncheck to bring one back.",
    "Nothing is set aside",
  ],
  unreadable: ["Unreadable", "Files that could not be opened, and why.", "Every file can be read"],
} as const;

export function ListsScreen({ name }: { name: string }) {
  const own = (Object.hasOwn(LISTS, name) ? name : "outliers") as keyof typeof LISTS;
  const [, hint, none] = LISTS[own];
  return (
    <>
      <nav class="toolbar chips" aria-label="Lists">
        {Object.entries(LISTS).map(([list, [title]]) => (
          <a
            key={list}
            href={hrefOf("lists", list)}
            aria-current={list === own ? "page" : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      {own === "unreadable" ? (
        <Unreadable {...{ hint, none }} />
      ) : own === "outliers" || own === "aside" || own === "changes" ? (
        <Listing key={own} name={own} {...{ hint, none }} />
      ) : (
        <Findings key={own} name={own} {...{ hint, none }} />
      )}
    </>
  );
}
