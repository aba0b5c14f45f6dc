const MOST_TILES = 120;
const MOST_DEPTH = 3;
const HEADER = 19;

// Regions hold components, folders, files and then symbols.
function treeOf(binary) {
  const node = (name) => ({ name, size: 0, parts: new Map() });
  const root = node("");
  const add = (names, size, component) => {
    let parent = root;
    for (const name of names.filter(Boolean)) {
      if (!parent.parts.has(name)) parent.parts.set(name, { ...node(name), component: parent !== root && component });
      parent = parent.parts.get(name);
      parent.size += size;
    }
  };
  for (const { name, file, region, component, size } of binary.symbols) {
    const path = (file ?? "").replace(/\(([^()]*)\)$/, "/$1").split("/");
    if (size) add([region, component, ...path, name], size, component);
  }
  for (const [region, component, size] of binary.omitted) {
    if (size) add([region, component, "[smaller symbols]"], size, component);
  }
  return binary.regions.filter((name) => root.parts.has(name)).map((name) => finished(root.parts.get(name), true));
}

// Sorts the parts, and joins a folder with its only subfolder.
function finished({ name, size, component, parts }, isRegion) {
  const children = [...parts.values()].map((part) => finished(part)).sort((a, b) => b.size - a.size);
  const [only] = children;
  if (!isRegion && children.length === 1 && only.children.length) {
    return { ...only, name: name === component ? name : `${name}/${only.name}` };
  }
  const rest = children.length > MOST_TILES ? children.splice(MOST_TILES - 1) : [];
  if (rest.length) {
    const lumped = { name: `[${number(rest.length)} smaller]`, size: sum(rest.map((each) => each.size)), component };
    children.push({ ...lumped, children: rest });
  }
  return { name, size, component, children };
}

// A tile has no room for a C++ name's scopes and arguments; its tooltip has the whole name.
function briefly(name) {
  const bare = name.replaceAll("(anonymous namespace)::", "").replace(/[<(].*/, "");
  return (name.includes("::") && bare.split("::").at(-1)) || name;
}

// Squarified: each strip takes nodes for as long as that makes its worst tile more square.
function squarified(nodes, box) {
  let { x, y, width, height } = box;
  const scale = (width * height) / sum(nodes.map((node) => node.size));
  const waiting = [...nodes].sort((a, b) => b.size - a.size), tiles = [];
  while (waiting.length) {
    const side = Math.min(width, height);
    const depthOf = (strip) => (sum(strip.map((node) => node.size)) * scale) / side;
    const worst = (strip) =>
      Math.max(depthOf(strip) ** 2 / (strip.at(-1).size * scale), (strip[0].size * scale) / depthOf(strip) ** 2);
    const strip = [waiting.shift()];
    while (waiting.length && worst([...strip, waiting[0]]) <= worst(strip)) strip.push(waiting.shift());
    const depth = depthOf(strip), upright = width >= height;
    let offset = 0;
    for (const node of strip) {
      const length = (node.size * scale) / depth;
      tiles.push(upright
        ? { node, x, y: y + offset, width: depth, height: length }
        : { node, x: x + offset, y, width: length, height: depth });
      offset += length;
    }
    if (upright) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return tiles;
}

// Sets up the treemap's section, and returns the function that draws it.
function treemapSection(section, binary) {
  const regions = treeOf(binary);
  if (!regions.length) return () => {};
  const largest = regions.reduce((best, region) => (region.size > best.size ? region : best));
  let path = [largest];
  const crumbs = html("div", { class: "crumbs" }), tiles = html("div", { class: "tiles", pointerleave: hideTip });
  const zoom = (nodes) => { path = nodes; hideTip(); draw(); };
  const picker = choice(regions.map((region) => region.name), regions.indexOf(largest), (index) => zoom([regions[index]]));
  section.append(html("div", { class: "controls" }, picker), crumbs, tiles);

  function draw(printing) {
    const whole = { x: 0, y: 0, width: printing ? 700 : tiles.clientWidth, height: printing ? 290 : tiles.clientHeight };
    const here = path.at(-1);
    show(crumbs, path.slice(0, -1).map((node, index) =>
      [html("button", { class: "link", click: () => zoom(path.slice(0, index + 1)) }, node.name), " › "]),
    html("b", {}, here.name), ` ${number(here.size)} B`,
    path.length === 1 && html("span", { class: "on-screen" }, " · click a tile to zoom in"));

    // A tile with room shows its parts under a header, and so on inwards.
    const tilesOf = (box, colour, above) => {
      const { node, x, y, width, height } = box, trail = [...above, node];
      const inside = { x: x + 2, y: y + HEADER, width: width - 4, height: height - HEADER - 2 };
      const isOpen = node.children.length && above.length < MOST_DEPTH && inside.width > 60 && inside.height > 24;
      const isSolid = isOpen && !above.length;
      const share = (length, of) => `${(100 * length) / of}%`;
      const style = `left:${share(x, whole.width)};top:${share(y, whole.height)};` +
        `width:${share(width, whole.width)};height:${share(height, whole.height)};` +
        `background:color-mix(in srgb, ${colour} ${isSolid ? 100 : isOpen ? 62 - 12 * above.length : 18}%, white)`;
      const size = `${number(node.size)} B`;
      const button = html("button", {
        class: isSolid ? "tile solid" : "tile", style, "aria-label": `${node.name}, ${size}`, tabindex: above.length ? -1 : 0,
        click: () => zoom([...path, ...trail.filter((each) => each.children.length)]),
        pointermove: (event) => showTip(event.clientX, event.clientY, trail.map((each) => each.name).join(" › "),
          `${size}, ${((100 * node.size) / path[0].size).toFixed(1)}% of ${path[0].name}`),
      }, width > 36 && height > 18 && html("span", {}, briefly(node.name), !isOpen && height > 36 ? html("br", {}) : " ", size));
      const parts = isOpen ? squarified(node.children, inside).filter((part) => part.width * part.height > 12) : [];
      return [button, parts.map((part) => tilesOf(part, colour, trail))];
    };
    show(tiles, squarified(here.children, whole).map((box, index) =>
      tilesOf(box, box.node.component ? colourOf(box.node.component) : PALETTE[index % PALETTE.length], [])));
  }
  return draw;
}
