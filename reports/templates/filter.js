const search = document.getElementById("search");
const boxes = [...document.querySelectorAll(".filters [type=checkbox]")];
const items = [...document.querySelectorAll("[data-filter]")].map((element) => ({
  element,
  text: `${element.textContent} ${element.dataset.also ?? ""}`.toLowerCase(),
}));

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/);
  const off = boxes.filter((box) => !box.checked).map((box) => box.value);
  for (const { element, text } of items) {
    element.hidden = off.includes(element.dataset.filter) || !words.every((word) => text.includes(word));
  }
  for (const group of document.querySelectorAll("section, .backend")) {
    const members = [...group.querySelectorAll("[data-filter]")];
    group.hidden = members.length > 0 && members.every((member) => member.hidden);
  }
}

document.querySelector(".filters").addEventListener("input", applyFilters);
