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
    symbols: unpackedSymbols(details),
  };
}

// A binary's section is filled when it is first opened, so that a page with many opens at once.
function viewOf(element, index) {
  const binary = binaryOf(index), drawers = [];
  const view = {
    first: binary.start < binary.days.length - 1 ? binary.start : 0,
    draw: (printing) => drawers.forEach((draw) => draw?.(printing)),
  };
  const sections = {
    history: historySection, ranking: rankingSection, components: componentsSection,
    treemap: treemapSection, symbols: symbolsSection,
  };
  for (const [name, fill] of Object.entries(sections)) {
    const section = element.querySelector(`section.${name}`);
    if (section) drawers.push(fill(section, binary, view));
  }
  return view;
}

const elements = [...document.querySelectorAll("details.binary")];
const views = [];
const drawnAt = [];  // for each section, the width of the window that it was last drawn for

function drawSections(printing) {
  elements.forEach((element, index) => {
    if (!element.open || (!printing && drawnAt[index] === innerWidth)) return;
    (views[index] ??= viewOf(element, index)).draw(printing);
    drawnAt[index] = printing ? null : innerWidth;
  });
}

function openLinked(fragment) {
  const element = elements.find((each) => `#${each.id}` === fragment);
  if (element) element.open = true;
}

document.getElementById("summary").addEventListener("click", ({ target }) => openLinked(target.hash));
openLinked(location.hash);
keepDrawn(drawSections);
