// Sorting, filtering and choosing among tables. Without this file a page still shows everything.
"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

// Numbers sort by their full value, not by the rounded text; empty cells always go last.
function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = table.tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value ?? cell.textContent };
  });
  const compare = heading.matches(".number, .effect") ? (a, b) => a - b : collator.compare;
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

// A row stays if each word occurs in one of its cells.
function filter(panel, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = Array.from(panel.querySelector("tbody").rows);
  for (const row of rows) {
    const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  panel.querySelector(".count").textContent = words.length ? `${shown} of ${rows.length} rows` : "";
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}

for (const input of document.querySelectorAll(".table input")) {
  input.addEventListener("input", () => filter(input.closest(".table"), input.value));
}

for (const select of document.querySelectorAll(".choice select")) {
  const panels = select.closest(".choice").querySelectorAll(".table");
  const show = () => panels.forEach((panel, index) => (panel.hidden = index !== select.selectedIndex));
  select.addEventListener("change", show);
  addEventListener("pageshow", show); // going back restores the select without a change event
  select.parentElement.hidden = false;
  show();
}

// The two pictures of a function keep the same safepoints level with each other.
const pictures = document.querySelectorAll(".paired");
for (const picture of pictures) {
  picture.addEventListener("scroll", () => {
    if (!picture.matches(":hover, :focus")) return;
    for (const other of pictures) if (other !== picture) other.scrollTop = picture.scrollTop;
  });
}
