import { Empty } from "./Empty";

/** In place of a result that has not come. */
export function Waiting({ title, error }: { title: string; error?: string }) {
  if (!error) return <Empty title={title} isBusy />;
  return (
    <Empty title="That did not work">
      <p>{error}</p>
    </Empty>
  );
}
