"use strict";
const images = JSON.parse(document.getElementById("images").textContent); // row: [picture, path, scores]
const preview = document.getElementById("preview");
const enlarged = document.getElementById("enlarged");
const copy = document.getElementById("copy");

for (const picture of document.querySelectorAll("[data-row] img")) {
  [picture.src, picture.alt] = images[picture.parentElement.dataset.row];
}
const shownAt = (target) => images[target.closest("[data-row]")?.dataset.row];

let shownLarge;
function enlarge(target) {
  const [picture, scores, path] = enlarged.children;
  shownLarge = target.closest("[data-row]");
  [picture.src, path.textContent, scores.textContent] = shownAt(shownLarge);
  copy.textContent = "Copy the path";
  if (!enlarged.open) enlarged.showModal();
}

document.addEventListener("click", ({ target }) => {
  if (target === enlarged) enlarged.close();
  if (shownAt(target)) enlarge(target);
});

copy.addEventListener("click", async () => {
  await navigator.clipboard.writeText(enlarged.querySelector("code").textContent);
  copy.textContent = "Copied";
});

// Tab stops once in a strip, and the arrows go along it, also while one is enlarged.
document.addEventListener("keydown", ({ target, key }) => {
  const from = enlarged.open ? shownLarge : target;
  const next = { ArrowLeft: from.previousElementSibling, ArrowRight: from.nextElementSibling }[key];
  if (!next || !from.matches(".strip button")) return;
  if (enlarged.open) enlarge(next);
  else next.focus();
});

document.addEventListener("pointerover", (event) => {
  const shown = shownAt(event.target);
  preview.hidden = !shown;
  if (!shown) return;
  preview.querySelector("img").src = shown[0];
  preview.querySelector("p").textContent = shown.slice(1).join("\n");
  const beside = (at, size, room) => (at + size + 24 < room ? at + 16 : Math.max(0, at - size - 16));
  preview.style.left = `${beside(event.clientX, preview.offsetWidth, innerWidth)}px`;
  preview.style.top = `${beside(event.clientY, preview.offsetHeight, innerHeight)}px`;
});
