
// The file holds only what was typed, so an old page leaves alone the other clusters' names.
const modelId = document.body.dataset.modelId;
const fields = [...document.querySelectorAll("input[data-clusters]")];
const clustersOf = (field) => field.dataset.clusters.split(" ");
const inModel = Object.fromEntries(
  fields.flatMap((field) => clustersOf(field).map((cluster) => [cluster, field.defaultValue])),
);
const typed = {};
let isDownloaded = true;

// A browser may refuse to store anything. The warning on leaving is then all there is.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
const keyOf = (cluster) => `dcspc ${modelId} ${cluster}`;

function showNames(except) {
  const nameOf = (cluster) => typed[cluster] ?? inModel[cluster];
  for (const field of fields) {
    const clusters = clustersOf(field);
    const names = new Set(clusters.map(nameOf));
    if (field !== except) field.value = names.size === 1 ? nameOf(clusters[0]) : "";
    field.placeholder = names.size === 1 ? "Name" : "Several names";
    field.classList.toggle("typed", clusters.some((one) => nameOf(one) !== inModel[one]));
    if (names.size > 1) field.parentElement.querySelector("details").open = true;
  }
  for (const title of document.querySelectorAll("[data-title-of]")) {
    title.textContent = nameOf(title.dataset.titleOf).trim() || title.dataset.untitled;
  }
}

// A draft counts only while the model still has the name that it was typed over.
for (const [cluster, name] of Object.entries(inModel)) {
  const draft = withStorage((storage) => JSON.parse(storage.getItem(keyOf(cluster))));
  if (draft?.over === name) typed[cluster] = draft.name;
}
showNames();

document.addEventListener("input", ({ target }) => {
  for (const cluster of clustersOf(target)) {
    typed[cluster] = target.value;
    const draft = JSON.stringify({ name: target.value, over: inModel[cluster] });
    withStorage((storage) => storage.setItem(keyOf(cluster), draft));
  }
  isDownloaded = false;
  showNames(target);
});

document.getElementById("download").addEventListener("click", () => {
  const file = JSON.stringify({ model_id: modelId, names: typed }, null, 2);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([file], { type: "application/json" }));
  link.download = "names.json";
  link.click();
  isDownloaded = true;
});

addEventListener("beforeunload", (event) => {
  if (!isDownloaded) event.preventDefault();
});
