const STEPS_AT_FIRST = 10;

// Sets up the table "Commits by bytes", which the template has written with the largest step first.
// A column of figures sorts by the size of the change, up or down, and the commits sort with the newest first.
function rankingSection(section, binary) {
  const table = section.querySelector("table"), ranked = [...section.querySelectorAll("tr.step")];
  if (!ranked.length) return;
  const arrange = (steps) => {
    table.tBodies[0].prepend(...steps);
    steps.forEach((step, index) => step.classList.toggle("later", index >= STEPS_AT_FIRST));
  };
  arrange(ranked);
  makeSortable(table, () => true, (column, isDescending) => {
    const size = (step) => Math.abs(step.cells[column].dataset.value);
    arrange([...ranked].sort((a, b) => (isDescending ? size(b) - size(a) : size(a) - size(b))));
  });
  section.classList.add("folded");
  section.addEventListener("click", ({ target }) => {
    if (target.dataset.row) openDiff(binary, Number(target.dataset.row));
    if (target.matches(".more button")) {
      section.classList.remove("folded");
      const next = section.querySelector(".later");
      next.tabIndex = -1;
      (next.querySelector("button") ?? next).focus();
    }
  });
}
