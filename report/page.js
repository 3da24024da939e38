"use strict";
const images = JSON.parse(document.getElementById("images").textContent); // row: [picture, path, scores]
const preview = document.getElementById("preview");
const enlarged = document.getElementById("enlarged");
const copy = document.getElementById("copy");

for (const picture of document.querySelectorAll("[data-row] img")) {
  [picture.src, picture.alt] = images[picture.parentElement.dataset.row];
}
const shownAt = (target) => images[target.closest("[data-row]")?.dataset.row];

document.addEventListener("click", ({ target }) => {
  if (target === enlarged) enlarged.close();
  if (!shownAt(target)) return;
  const [picture, scores, path] = enlarged.children;
  [picture.src, path.textContent, scores.textContent] = shownAt(target);
  copy.textContent = "Copy the path";
  enlarged.showModal();
});

copy.addEventListener("click", async () => {
  await navigator.clipboard.writeText(enlarged.querySelector("code").textContent);
  copy.textContent = "Copied";
});

// Tab stops once in a strip, and the arrows go along it.
document.addEventListener("keydown", ({ target, key }) => {
  const beside = { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling };
  if (target.matches(".strip button")) beside[key]?.focus();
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
