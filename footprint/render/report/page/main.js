function binaryOf(index) {
  const history = DATA.binaries[index], details = DATA.details[index];
  return {
    ...history,
    ...details,
    commits: unpacked(history.commits),
    failures: history.failures.map(([after, commit, day, message, isBroken]) =>
      ({ after, commit, day, message: history.messages[message], isBroken })),
    days: unpacked(history.days),
    metrics: history.metrics.map((metric) =>
      ({ breaks: [], ...metric, values: unpacked(metric.values), lowerBounds: unpacked(metric.lowerBounds ?? []) })),
    stacks: history.stacks.map(({ region, layers }) =>
      ({ region, layers: layers.map(([name, values]) => [name, unpacked(values)]) })),
    symbols: details.symbols.map(([name, fileNumber, region, component, size, delta]) => {
      const file = details.files[fileNumber];
      return { name, file, region, component, size, delta, text: [name, file, region, component].join(" ").toLowerCase() };
    }),
  };
}

// A binary's section is filled when it is first opened, so that a page with many opens at once.
function viewOf(element, index) {
  const binary = binaryOf(index), drawers = [];
  const view = {
    first: binary.start < binary.days.length - 1 ? binary.start : 0,
    draw: (printing) => drawers.forEach((draw) => draw?.(printing)),
  };
  const sections = { history: historySection, components: componentsSection, treemap: treemapSection, symbols: symbolsSection };
  for (const [name, fill] of Object.entries(sections)) {
    const section = element.querySelector(`section.${name}`);
    if (section) drawers.push(fill(section, binary, view));
  }
  const ranking = element.querySelector(".ranking");
  ranking?.classList.add("folded");
  ranking?.addEventListener("click", ({ target }) => {
    if (target.dataset.row) openDiff(binary, Number(target.dataset.row));
    if (target.matches(".more button")) ranking.classList.remove("folded");
  });
  return view;
}

const elements = [...document.querySelectorAll("details.binary")];
const views = [];
const drawnAt = [];  // for each section, the width of the window that it was last drawn for

function drawSection(element, printing) {
  const index = elements.indexOf(element);
  if (!element.open) return;
  (views[index] ??= viewOf(element, index)).draw(printing);
  drawnAt[index] = printing ? null : innerWidth;
}

function openLinked(fragment) {
  const element = elements.find((each) => `#${each.id}` === fragment);
  if (element) element.open = true;
}

let closedOnScreen = null;  // while printing, the sections to close again

function drawStale() {
  if (!closedOnScreen) elements.filter((_, index) => drawnAt[index] !== innerWidth).forEach((each) => drawSection(each));
}

elements.forEach((element) => element.addEventListener("toggle", drawStale));
document.getElementById("summary").addEventListener("click", ({ target }) => openLinked(target.hash));
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
addEventListener("scroll", hideTip);
addEventListener("resize", drawStale);
addEventListener("beforeprint", () => {
  closedOnScreen = elements.filter((element) => !element.open);
  closedOnScreen.forEach((element) => { element.open = true; });
  elements.forEach((element) => drawSection(element, true));
});
addEventListener("afterprint", () => {
  closedOnScreen?.forEach((element) => { element.open = false; });
  closedOnScreen = null;
  drawStale();
});
openLinked(location.hash);
drawStale();
