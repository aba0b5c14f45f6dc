// Sets up the section "Growth by component", and returns the function that draws it.
function componentsSection(section, binary, view) {
  const grew = (values) => new Set(values.slice(view.first).filter((value) => value !== null)).size > 1;
  const changed = (stack) => stack.layers.some(([, values]) => grew(values));
  const all = [...binary.stacks].sort((a, b) => (b.region === binary.firstRegion) - (a.region === binary.firstRegion));
  let asGrowth = all.some(changed);
  const charts = html("div", { class: "pair" }), unchanged = html("p", { class: "hint" });
  const modes = choice(["Growth", "Size"], asGrowth ? 0 : 1, (index) => { asGrowth = !index; draw(); });
  section.append(html("div", { class: "controls" }, modes), charts, unchanged);

  function draw(printing) {
    const stacks = asGrowth ? all.filter(changed) : all, others = all.filter((stack) => !stacks.includes(stack));
    const figures = stacks.map(() => html("figure", {}));
    show(charts, figures);
    show(unchanged, others.length && `No change in ${others.map((stack) => stack.region).join(", ")}.`);
    stacks.forEach((stack, index) => {
      const width = printing ? 440 : figures[index].clientWidth;
      show(figures[index], stackChart(binary, stack, view.first, asGrowth, width, printing ? 180 : 230));
    });
  }
  return draw;
}

function stackChart(binary, stack, from, asGrowth, width, height) {
  const isDivided = (row) => stack.layers.some(([, values]) => values[row]);
  const rows = range(from, binary.days.length).filter(isDivided), [first] = rows;
  if (!rows.length) return [];
  const layers = stack.layers.map(([name, values]) => ({ name, values, growth: (row) => values[row] - values[first] }));
  // Layers that grew lie above zero, and those that shrank below it.
  const above = rows.map(() => 0), below = rows.map(() => 0);
  const bands = layers.map((layer) => rows.map((row, index) => {
    const value = asGrowth ? layer.growth(row) : layer.values[row], side = value < 0 ? below : above;
    return [side[index], (side[index] += value)];
  }));
  const low = least(below), high = Math.max(most(above), low + 16), margin = 0.06 * (high - low);
  const plot = new Plot(binary, first, [low && low - margin, high + margin], width, height, asGrowth ? signed : number);
  plot.element.setAttribute("aria-label", `${stack.region} by component`);
  bands.forEach((band, layer) => {
    const corners = (edge) => band.flatMap((ends, index) =>
      [plot.x(rows[index]), index + 1 < rows.length ? plot.x(rows[index + 1]) : plot.right]
        .map((x) => `${x.toFixed(1)},${plot.y(ends[edge]).toFixed(1)}`));
    const points = [...corners(1), ...corners(0).reverse()].join(" ");
    plot.add("polygon", { points, fill: colourOf(layers[layer].name), opacity: 0.88 });
  });
  plot.across(plot.y(0), "axis");
  plot.addTags();
  const describe = ({ row }, x, y) => {
    const { name, subject } = rowHeading(binary, row);
    showTip(x, y, `${name} ${subject ?? ""}`,
      layers.map((layer) => `${layer.name}: ${number(layer.values[row] ?? 0)} B (${signed(layer.growth(row))})`));
  };
  plot.follow(rows.map((row) => ({ row, x: plot.x(row) })), describe, ({ row }) => openDiff(binary, row));

  const newest = rows.at(-1);
  const legend = layers.map(({ name, values, growth }) => html("span", {},
    html("i", { class: "swatch", style: `background:${colourOf(name)}` }),
    `${name} `, asGrowth ? change(growth(newest)) : number(values[newest] ?? 0)));
  const caption = stack.region + (asGrowth ? `, change since ${short(commitOf(binary.commits[first]).sha)}` : "");
  return [html("figcaption", {}, caption), plot.element, html("div", { class: "legend" }, legend)];
}
