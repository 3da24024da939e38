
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
const cleaned = (name) => name.normalize().trim().replace(/\s+/g, " "); // as the model stores it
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
    const text = nameOf(title.dataset.titleOf).trim() || title.dataset.untitled;
    title.textContent = title.matches("#map *") ? text.replace(/(.{23}).{2,}/u, "$1…") : text;
  }
}

// A draft counts while the model has a name that it was typed over, and ends once it is applied.
const known = {}; // for each cluster, the names that the model may have got from this page
for (const [cluster, name] of Object.entries(inModel)) {
  const draft = withStorage((storage) => JSON.parse(storage.getItem(keyOf(cluster))));
  known[cluster] = [name];
  if (draft?.name === name) {
    withStorage((storage) => storage.removeItem(keyOf(cluster)));
  } else if (draft?.over.includes(name)) {
    [typed[cluster], known[cluster]] = [draft.name, draft.over];
  } else if (draft?.name) {
    const note = document.createElement("p");
    note.textContent = `You had typed “${draft.name}”.`;
    fields.find((field) => field.dataset.clusters === cluster).after(note);
  }
}

function remember(cluster) {
  const draft = JSON.stringify({ name: cleaned(typed[cluster]), over: known[cluster] });
  withStorage((storage) => storage.setItem(keyOf(cluster), draft));
}
showNames();

document.addEventListener("input", ({ target }) => {
  for (const cluster of clustersOf(target)) {
    typed[cluster] = target.value;
    remember(cluster);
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
  for (const [cluster, name] of Object.entries(typed)) {
    known[cluster].push(cleaned(name));
    remember(cluster);
  }
});

addEventListener("beforeunload", (event) => {
  if (!isDownloaded) event.preventDefault();
});
