// Sorting, filtering, saving and choosing among tables. Without this file a page still shows everything.
"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

// Numbers sort by their full values, not by the rounded text; empty cells always go last.
function byNumbers(a, b) {
  const others = b.split(" ");
  return a.split(" ").map((value, index) => value - (others[index] ?? 0)).find(Boolean) ?? 0;
}

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = table.tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value ?? cell.textContent };
  });
  const compare = heading.matches(".number, .effect") ? byNumbers : collator.compare;
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

// Text as people type it: with a hyphen for a minus, and with no commas in numbers.
function typed(text) {
  return text.toLowerCase().replaceAll("−", "-").replaceAll("×", "x").replace(/(?<=\d),(?=\d{3})/g, "");
}

// A row stays if each word occurs in one of its cells, and it has the values chosen for columns.
function filter(panel) {
  const words = typed(panel.querySelector("input")?.value ?? "").split(/\s+/).filter(Boolean);
  const chosen = Array.from(panel.querySelectorAll("th select")).filter((select) => select.value);
  const rows = Array.from(panel.querySelector("tbody").rows);
  for (const row of rows) {
    const text = typed(Array.from(row.cells, (cell) => cell.textContent).join(" "));
    const has = (select) => row.cells[select.parentElement.cellIndex].textContent === select.value;
    row.hidden = !(words.every((word) => text.includes(word)) && chosen.every(has));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const narrowed = words.length || chosen.length;
  panel.querySelector(".count").textContent = narrowed ? `${shown} of ${rows.length} rows` : "";
}

const places = new Map(); // of each row, as it was written

for (const table of document.querySelectorAll("table.sortable")) {
  const panel = table.closest(".table");
  Array.from(table.tBodies[0].rows).forEach((row, index) => places.set(row, index));
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", (event) => event.target.closest("select") || sortBy(table, heading));
  }
  panel.addEventListener("input", () => filter(panel));
  // Going back restores what was typed without an event, just after the page is shown.
  addEventListener("pageshow", () => setTimeout(filter, 0, panel));
}

// A page opened from disk may save only what it makes itself, so downloads.js brings the content.
let offer, offered;

function downloads() {
  return (offered ??= new Promise((resolve) => {
    offer = resolve;
    document.head.append(Object.assign(document.createElement("script"), { src: "downloads.js" }));
  }));
}

function contentOf(file, link) {
  if (typeof file === "string") return [Uint8Array.from(atob(file), (byte) => byte.charCodeAt(0))];
  const body = link.closest(".table")?.querySelector("tbody");
  const shown = body && Array.from(body.rows).filter((row) => !row.hidden).map((row) => places.get(row));
  return file.flatMap(([before, rows, after]) => [before, ...(shown?.map((n) => rows[n]) ?? rows), after]);
}

for (const link of document.querySelectorAll("a[data-offered]")) {
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    const file = (await downloads())[link.getAttribute("href")];
    const href = URL.createObjectURL(new Blob(contentOf(file, link), { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
  });
}

for (const select of document.querySelectorAll(".choice > label select")) {
  const panels = select.closest(".choice").querySelectorAll(".table");
  const show = () => panels.forEach((panel, index) => (panel.hidden = index !== select.selectedIndex));
  select.addEventListener("change", show);
  addEventListener("pageshow", () => setTimeout(show));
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
