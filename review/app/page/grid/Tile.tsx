import { ArrowUpToLine, Check, CircleSlash, Maximize2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { clusterOf } from "../connection";
import { Picture } from "../parts/Picture";
import type { Sample } from "../protocol";
import type { Layout } from "./layout";

const STATUS = { open: "", checked: ", checked", aside: ", set aside" };

interface Props {
  row: number;
  sample?: Sample;
  layout: Layout;
  left: number;
  top: number;
  isPicked: boolean;
  isCursor: boolean;
  children: ComponentChildren; // below the picture
}

/** The grid hears its clicks, and has keys for its buttons. */
export function Tile({ row, sample, layout, left, top, isPicked, isCursor, children }: Props) {
  const [isHovered, setHovered] = useState(false);
  const size = { width: `${layout.width}px`, height: `${layout.height}px` };
  return (
    <div
      id={`tile-${row}`}
      class={`tile ${sample?.status ?? ""}${isCursor ? " cursor" : ""}`}
      role="option"
      tabIndex={-1}
      aria-selected={isPicked}
      aria-label={
        sample && `${sample.file}, ${clusterOf(sample.cluster)?.title}${STATUS[sample.status]}`
      }
      data-row={row}
      onPointerEnter={() => setHovered(true)}
      onPointerLeave={({ pointerType }) => setHovered(pointerType === "touch")}
      style={{ ...size, left: `${left}px`, top: `${top}px` }}
    >
      <div class="frame" style={{ height: `${layout.pictureHeight}px` }} title={sample?.file}>
        <Picture row={row} />
        {sample?.status === "checked" && <Check class="badge" size={18} strokeWidth={3} />}
        {sample?.status === "aside" && <CircleSlash class="badge" size={18} strokeWidth={3} />}
        {sample && sample.copies > 1 && <span class="copies">×{sample.copies}</span>}
        {isHovered && (
          <span class="handles">
            <button
              type="button"
              tabIndex={-1}
              data-act="above"
              title="Select all down to here (U)"
            >
              <ArrowUpToLine size={15} />
            </button>
            <button type="button" tabIndex={-1} data-act="enlarge" title="Enlarge (Enter)">
              <Maximize2 size={15} />
            </button>
          </span>
        )}
      </div>
      {children}
    </div>
  );
}
