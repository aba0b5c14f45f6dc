const NARROW_SCREEN = 700;
const PAPER_WIDTH = 700;  // of A4 inside its margins, in pixels
const PAPER_FONT_SCALE = 11 / 14;

// A table. Each column is given as [heading, CSS class of its cells].
function listing(columns, rows) {
  return html("table", { class: "listing" },
    html("thead", {}, html("tr", {}, columns.map(([heading, kind]) => html("th", { class: kind }, heading)))),
    html("tbody", {}, rows.map((row) => listingRow(columns, row))));
}

function listingRow(columns, row) {
  return html("tr", {}, row.map((cell, index) => html("td", { class: columns[index][1] }, cell)));
}

// Turns a table's headings into buttons that call onSort(column, isDescending). A second click reverses the order.
// Returns a function that sorts by a column as its first click would.
function makeSortable(table, startsDescending, onSort) {
  const headings = [...table.tHead.rows[0].cells];
  const sort = (column, isDescending = startsDescending(column)) => {
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    onSort(column, isDescending);
  };
  headings.forEach((heading, column) => {
    const click = () => sort(column, { ascending: true, descending: false }[heading.getAttribute("aria-sort")]);
    show(heading, html("button", { class: "sort", click }, heading.textContent));
  });
  table.classList.add("sortable");
  return sort;
}

// A table whose columns do not fit is stacked: each row becomes a few lines, with a label on each figure.
// How wide it is depends on its regions and names, so it is measured.
function fitTables(printing) {
  const tables = [...document.querySelectorAll("table.stacking")];
  tables.forEach((table) => {
    table.classList.remove("stacked");
    table.style.width = "min-content";
  });
  const fits = tables.map((table) => {
    if (!printing) return innerWidth > NARROW_SCREEN && table.offsetWidth <= table.parentElement.clientWidth;
    return table.offsetWidth * (matchMedia("print").matches ? 1 : PAPER_FONT_SCALE) <= PAPER_WIDTH;
  });
  tables.forEach((table, index) => {
    table.classList.toggle("stacked", !fits[index]);
    table.style.width = "";
  });
}
