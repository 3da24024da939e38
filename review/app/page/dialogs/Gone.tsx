import { latest } from "../connection";
import { Dialog } from "./Dialog";

export function Gone({ isSilent }: { isSilent: boolean }) {
  return (
    <Dialog title={isSilent ? "The server is not answering" : "The server is gone"} kind="gone">
      <p>All that this page has shown as done is on disk. Nothing more can be done here for now.</p>
      <p>
        If the server has stopped, run <code>dcspc review</code> again for{" "}
        <code>{latest.value?.model ?? "the model"}</code> and open the new address. If only the
        connection has dropped, this page goes on by itself when it is back.
      </p>
    </Dialog>
  );
}
