"use strict";
const images = JSON.parse(document.getElementById("images").textContent); // row: [picture, caption]
const preview = document.getElementById("preview");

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
