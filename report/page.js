"use strict";
const images = JSON.parse(document.getElementById("images").textContent); // row: [picture, caption]
const preview = document.getElementById("preview");
const inputs = [...document.querySelectorAll("input[data-cluster]")];
const typedNames = () => Object.fromEntries(inputs.map((one) => [one.dataset.cluster, one.value]));
let savedNames = JSON.stringify(typedNames());

for (const picture of document.querySelectorAll("img[data-row]")) {
  [picture.src, picture.alt] = images[picture.dataset.row];
}

document.addEventListener("pointerover", (event) => {
  const shown = images[event.target.dataset?.row];
  preview.hidden = !shown;
  if (!shown) return;
  [preview.querySelector("img").src, preview.querySelector("p").textContent] = shown;
  const beside = (at, size, room) => (at + size + 24 < room ? at + 16 : Math.max(0, at - size - 16));
  preview.style.left = `${beside(event.clientX, preview.offsetWidth, innerWidth)}px`;
  preview.style.top = `${beside(event.clientY, preview.offsetHeight, innerHeight)}px`;
});

document.addEventListener("input", ({ target }) => {
  const cluster = target.dataset.cluster;
  for (const title of document.querySelectorAll(`[data-title-of="${cluster}"]`)) {
    title.textContent = target.value.trim() || `Cluster ${cluster}`;
  }
});

document.getElementById("download").addEventListener("click", () => {
  const file = { model_id: document.body.dataset.modelId, names: typedNames() };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 2)], { type: "application/json" }));
  link.download = "names.json";
  link.click();
  savedNames = JSON.stringify(file.names);
});

addEventListener("beforeunload", (event) => {
  if (JSON.stringify(typedNames()) !== savedNames) event.preventDefault();
});
