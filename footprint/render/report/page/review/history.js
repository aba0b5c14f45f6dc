const MOST_DOTS = 200;
const LABELLED_STEPS = 6;

// Sets up the section "History", and returns the function that draws it.
// A printed page has no buttons to choose a metric with, so there each metric of the ranking gets a chart.
function historySection(section, binary, view) {
  let chosen = binary.firstMetric ?? Math.max(0, binary.metrics.findIndex((metric) => metric.isKey));
  const screen = html("div", { class: "on-screen" }), paper = html("div", { class: "pair on-paper" });
  const legend = html("div", { class: "legend" });
  const metrics = choice(binary.metrics.map((metric) => metric.label), chosen, (index) => { chosen = index; draw(); });
  const spans = binary.start > 0 && choice(["This release", "Whole log"], view.first ? 0 : 1, (whole) => {
    view.first = whole ? 0 : binary.start;
    view.draw();
  });
  section.append(html("div", { class: "controls" }, metrics, spans), screen, paper, legend);

  function draw(printing) {
    const width = section.clientWidth;
    if (printing) {
      show(paper, binary.metrics.filter((metric, index) => metric.isColumn || index === chosen).map((metric) => html("figure", {},
        html("figcaption", {}, metric.label), historyChart(binary, metric, view.first, 440, 170))));
    } else {
      show(screen, historyChart(binary, binary.metrics[chosen], view.first, width, width > 600 ? 290 : 240));
    }
    show(legend, historyLegend(binary, binary.metrics[chosen], view.first));
  }
  return draw;
}

function historyLegend(binary, metric, first) {
  const entry = (kind, sign, text) => html("span", {}, html("i", { class: kind }, sign), text);
  const leftOut = binary.comparableCount - Object.keys(binary.diffs).length;
  return [
    entry("up", "●", "step up"),
    entry("down", "●", "step down"),
    binary.environments.some((row) => row > first) && entry("environment", "◆", "toolchain or recipe changed"),
    failuresFrom(binary, first).some(({ isBroken }) => isBroken) && entry("failed", "✕", "failed build"),
    failuresFrom(binary, first).some(({ isBroken }) => !isBroken) && entry("unmeasured", "✕", "could not be measured"),
    unboundedRows(metric, first).length > 0 && entry("environment", "△", "no bound: at least this deep"),
    binary.tags.some(([row]) => row >= first) && entry("tag", "┆", "tag"),
    first < binary.start && entry("", "░", "before this release"),
    html("span", { class: "on-screen" }, "Each point is a logged row; click one for its change."),
    leftOut && html("span", { class: "on-screen left-out" },
      `The symbol diffs of ${plural(leftOut, "row")} were left out to keep this page small.`),
  ];
}

function failuresFrom(binary, first) {
  return binary.failures.filter(({ after }) => after > first || !first);
}

// The rows in which a stack depth has only a lower bound. They are not on its curve.
function unboundedRows(metric, first) {
  return metric.lowerBounds.flatMap((value, row) => (row >= first && value !== null ? [row] : []));
}

function historyChart(binary, metric, first, width, height) {
  const rows = range(first, metric.values.length).filter((row) => metric.values[row] !== null);
  const values = rows.map((row) => metric.values[row]);
  const unbounded = unboundedRows(metric, first), all = [...values, ...unbounded.map((row) => metric.lowerBounds[row])];
  const lowest = least(all), highest = most(all), span = Math.max(highest - lowest, 16);
  // A limit far away would flatten the curve, so it is only named.
  const near = metric.limits.filter(([, at]) => at <= highest + 1.5 * span && at >= lowest - 1.5 * span);
  const low = least([lowest, ...near.map(([, at]) => at)]), high = most([lowest + span, ...near.map(([, at]) => at)]);
  const bounds = [low - 0.16 * (high - low), high + (metric.limits.length && !near.length ? 0.4 : 0.16) * (high - low)];
  const plot = new Plot(binary, first, bounds, width, height, (value) => (value < 0 ? "" : number(value)));
  plot.element.setAttribute("aria-label", `${metric.label} at each logged row`);
  plot.addTags();
  addLimits(plot, metric, near, values.at(-1));

  const stops = rows.map((row) => ({ row, x: plot.x(row), y: plot.y(metric.values[row]) }));
  const place = ({ row, x, y }, index) => (row - 1 === rows[index - 1] && !metric.breaks.includes(row) ? `H${x}V${y}` : `M${x},${y}`);
  plot.add("path", { class: "level", d: stops.map(place).join("") });
  const steps = new Set(metric.steps), environments = new Set(binary.environments);
  const marked = [];
  for (const stop of stops) {
    const { row, x, y } = stop, delta = deltaAt(metric, row);
    if (row > first && environments.has(row)) {
      plot.add("path", { class: "environment mark", d: `M${x},${y - 6}l6,6l-6,6l-6,-6z` });
    } else if (row > first && steps.has(row)) {
      plot.add("circle", { class: `${direction(delta)} step mark`, cx: x, cy: y, r: rows.length > MOST_DOTS ? 3 : 4.5 });
    } else {
      if (rows.length <= MOST_DOTS) plot.add("circle", { class: "row mark", cx: x, cy: y, r: width > 600 ? 2.5 : 1.5 });
      continue;
    }
    stop.pull = 9;
    if (delta) marked.push({ x, y, delta, kind: environments.has(row) ? "environment" : direction(delta) });
  }
  for (const row of unbounded) {
    const x = plot.x(row), y = plot.y(metric.lowerBounds[row]);
    plot.add("path", { class: "lower-bound", d: `M${x},${y - 5}l4.5,8h-9z` });
    stops.push({ row, x, y });
  }
  labelSteps(plot, marked);
  stops.push(...addFailures(plot));
  plot.follow(stops.sort((a, b) => a.x - b.x), (stop, x, y) => describe(binary, metric, stop, x, y),
    (stop) => (stop.failure ? openFailure(stop.failure) : openDiff(binary, stop.row)));
  return plot.element;
}

function addLimits(plot, metric, near, newest) {
  for (const [name, at] of near) {
    plot.across(plot.y(at), "ceiling rule");
    plot.add("text", { class: "ceiling mark", x: plot.left + 16, y: plot.y(at) - 5 }, `${name} ${metric.unit}`);
  }
  if (metric.limits.length && !near.length) {
    const [name, at] = metric.limits[0];
    const text = `${at > newest ? "↑" : "↓"} ${name} ${metric.unit}, off the scale`;
    plot.add("text", { class: "ceiling mark", x: plot.left + 16, y: plot.top + 12 }, text);
  }
}

function labelSteps(plot, marked) {
  const taken = [];
  for (const { x, y, delta, kind } of marked.sort((a, b) => Math.abs(b.delta) - Math.abs(a.delta))) {
    const text = signed(delta), width = text.length * CHARACTER_WIDTH;
    const left = Math.max(plot.left + 2, delta > 0 ? x - width - 6 : Math.min(x - width / 2, plot.right - width));
    const top = delta > 0 ? y - 6 : y + 17;
    if (taken.some(([u, v]) => Math.abs(u - left) < 56 && Math.abs(v - top) < 13)) continue;
    plot.add("text", { class: `${kind} mark`, x: left, y: top }, text);
    if (taken.push([left, top]) === LABELLED_STEPS) break;
  }
}

// Failed builds are spaced evenly in the gap between the two rows that they lie between.
function addFailures(plot) {
  const failures = failuresFrom(plot.binary, plot.first), gaps = failures.map(({ after }) => after);
  return failures.map((failure, index) => {
    const { after } = failure, start = gaps.indexOf(after), share = (index - start + 1) / (gaps.lastIndexOf(after) - start + 2);
    const from = after ? plot.x(after - 1) : plot.left, to = after > plot.last ? plot.right + 4 : plot.x(after);
    const x = from + share * (to - from), y = plot.bottom - 9;
    plot.add("path", { class: failure.isBroken ? "failed" : "unmeasured", d: `M${x - 4},${y - 4}l8,8m0,-8l-8,8` });
    return { failure, x, y, pull: 9 };
  });
}

function deltaAt(metric, row) {
  const before = metric.breaks.includes(row) ? null : metric.values[row - 1] ?? null;
  return before === null || metric.values[row] === null ? null : metric.values[row] - before;
}

function byline(heading, day) {
  return [heading.author, isoDate(day)].filter(Boolean).join(" · ");
}

// What the change at a row is measured against, where that is not simply its commit's parent.
function baseline(binary, row) {
  if (!row) return "The first row of the log.";
  const previous = short(commitOf(binary.commits[row - 1]).sha), count = binary.commitCounts[row];
  const environment = binary.environments.includes(row) ? " The toolchain or recipe changed." : "";
  if (binary.commits[row - 1] === binary.commits[row]) return `The same commit as the row before.${environment}`;
  if (count === 1) return environment.trim();
  return `The change is that of ${count ? plural(count, "commit") : "all commits"} since ${previous}.${environment}`;
}

function describe(binary, metric, { row, failure }, x, y) {
  const heading = failure ? commitHeading(failure.commit) : rowHeading(binary, row);
  const title = `${heading.name} ${heading.subject ?? ""}`;
  if (failure) return showTip(x, y, title, byline(heading, failure.day), failure.message);
  const delta = deltaAt(metric, row), tag = binary.tags.find(([tagged]) => tagged === row);
  const value = metric.values[row] === null ? `unbounded, at least ${number(metric.lowerBounds[row])}` : number(metric.values[row]);
  showTip(x, y, title, byline(heading, binary.days[row]) + (tag ? ` · ${tag[1]}` : ""),
    `${metric.label}: ${value} ${metric.unit}${delta ? ` (${signed(delta)})` : ""}`,
    baseline(binary, row), metric.breaks.includes(row) && "The stack settings changed.");
}
