const MOST_TILES = 120;
const MOST_TILES_IN_PREVIEW = 1000;  // inside the tile of the smaller ones, before it is opened
const MOST_DEPTH = 3;
const DOMINANT_SHARE = 0.75;
const LUMP = "[smaller ones]";
const HEADER = 19;
const LINE_HEIGHT = 17;
const TILE_MARGINS = 11;
const SHORTEST_NAME = 34;  // pixels; a header with less room than this for its name leaves out its size

// Regions hold components, folders, files and then symbols.
function treeOf(binary) {
  const root = { parts: new Map() };
  const add = (names, size, component, symbol) => {
    let parent = root;
    for (const key of [...names.filter(Boolean), ...(symbol ? [symbol] : [])]) {
      if (!parent.parts.has(key)) {
        const about = key === symbol ? { name: symbol.name + symbol.suffix, symbol } : { name: key };
        parent.parts.set(key, { ...about, size: 0, parts: new Map(), component: parent !== root && component });
      }
      parent = parent.parts.get(key);
      parent.size += size;
    }
  };
  for (const symbol of binary.symbols) {
    const path = (symbol.file ?? "").replace(/\(([^()]*)\)$/, "/$1").split("/");
    for (const [component, size] of symbol.shares) {
      if (size) add([symbol.region, component, ...path], size, component, symbol);
    }
  }
  for (const [region, component, size] of binary.omitted) {
    if (size) add([region, component, "[smaller symbols]"], size, component);
  }
  return binary.regions.filter((name) => root.parts.has(name)).map((name) => finished(root.parts.get(name), true));
}

// Sorts the parts, and joins a folder with its only subfolder.
function finished({ name, size, component, symbol, parts }, isRegion) {
  const children = [...parts.values()].map((part) => finished(part)).sort((a, b) => b.size - a.size);
  const [only] = children;
  if (!isRegion && children.length === 1 && only.children.length) {
    return { ...only, name: name === component ? name : `${name}/${only.name}` };
  }
  return { name, size, component, symbol, children: lumped(children, component) };
}

// Puts all but the largest nodes into one, which opens like a folder.
function lumped(nodes, component, most = MOST_TILES) {
  if (nodes.length <= most) return nodes;
  const rest = nodes.slice(most - 1);
  let children;
  const lump = {
    name: LUMP, size: sum(rest.map((each) => each.size)), component,
    get children() { return (children ??= lumped(rest, component)); },
    get preview() { return lumped(rest, component, MOST_TILES_IN_PREVIEW); },
  };
  return [...nodes.slice(0, most - 1), lump];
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

const ruler = document.createElement("canvas").getContext("2d");

// A name may be cut short, but a size is shown whole or not at all.
function tileText(node, { width, height }, isOpen) {
  if (width < SHORTEST_NAME + TILE_MARGINS || height < HEADER) return null;
  const size = `${number(node.size)} B`, name = node.symbol ? node.symbol.onTile + node.symbol.suffix : node.name;
  const spare = width - TILE_MARGINS - ruler.measureText(size).width;
  const lines = isOpen ? 1 : Math.floor((height - 2) / LINE_HEIGHT);
  const hasSize = spare > (lines > 1 ? 0 : SHORTEST_NAME), nameLines = Math.min(lines - hasSize, 3);
  const wraps = nameLines > 1 && width > 80;
  return html("span", { class: lines > 1 ? "text" : "text header" },
    wraps
      ? html("span", { class: "name wraps", style: `-webkit-line-clamp:${nameLines}` },
        name.split(/(?<=[^_][_/])/).map((word) => [word, html("wbr", {})]))
      : html("span", { class: "name" }, name),
    hasSize && html("span", { class: "size" }, size));
}

// Returns the tiles for the last node of `path`. A click on one calls `onChoose` with the nodes that lead to it.
function tilesOf(path, whole, onChoose) {
  const [region] = path;
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;

  // A tile with room shows its parts under a header, and so on inwards.
  const nested = (box, colour, above) => {
    const { node, x, y, width, height } = box, trail = [...above, node];
    const inside = { x: x + 2, y: y + HEADER, width: width - 4, height: height - HEADER - 2 };
    const isOpen = node.children.length > 0 && above.length < MOST_DEPTH && inside.width > 60 && inside.height > 24;
    const isSolid = isOpen && !above.length;
    const share = (length, of) => `${(100 * length) / of}%`;
    const tint = isSolid ? "100%" : isOpen ? `calc(var(--tint) + ${36 - 10 * above.length}%)` : "var(--tint)";
    const style = `left:${share(x, whole.width)};top:${share(y, whole.height)};` +
      `width:${share(width, whole.width)};height:${share(height, whole.height)};` +
      `background:color-mix(in srgb, ${colour} ${tint}, var(--card))`;
    const size = `${number(node.size)} B`;
    const explain = (left, top) => showTip(left, top, trail.map((each) => each.name).join(" › "),
      `${size}, ${((100 * node.size) / region.size).toFixed(1)}% of ${region.name}`);
    const button = html("button", {
      class: isSolid ? "tile solid" : "tile", style, "aria-label": `${node.name}, ${size}`, tabindex: above.length ? -1 : 0,
      click: () => onChoose(trail),
      pointermove: (event) => explain(event.clientX, event.clientY),
      keyup: () => explain(button.getBoundingClientRect().left, button.getBoundingClientRect().top + 6),
      blur: hideTip,
    }, tileText(node, box, isOpen));
    button.node = node;
    const parts = isOpen ? squarified(node.preview ?? node.children, inside).filter((part) => part.width * part.height > 12) : [];
    // One tile that takes most of the room would give the whole map one colour, so its parts get their own.
    const isDominant = node.name !== LUMP && node.size > DOMINANT_SHARE * path.at(-1).size && (!node.component || node.component === "[other]");
    return [button, parts.map((part, index) => nested(part, isDominant ? ownColour(part.node, index) : colour, trail))];
  };
  const ownColour = ({ name }, index) => (name.startsWith("[") ? LABEL_GREY : PALETTE[index % PALETTE.length]);
  return squarified(path.at(-1).children, { x: 0, y: 0, ...whole }).map((box, index) =>
    nested(box, box.node.component && path.length === 1 ? colourOf(box.node.component) : ownColour(box.node, index), []));
}

// Sets up the treemap's section, and returns the function that draws it.
// A printed page has no buttons to choose a region with, so there each region gets a treemap.
function treemapSection(section, binary) {
  const regions = treeOf(binary);
  if (!regions.length) return () => {};
  const largest = regions.reduce((best, region) => (region.size > best.size ? region : best));
  const first = regions.find((region) => region.name === binary.firstRegion) ?? largest;
  let path = [first];
  const crumbs = html("div", { class: "crumbs" }), tiles = html("div", { class: "tiles", pointerleave: hideTip });
  const paper = html("div", { class: "pair on-paper" });
  const picker = choice(regions.map((region) => region.name), regions.indexOf(first), (index) => {
    path = [regions[index]];
    draw();
  });
  section.append(html("div", { class: "controls" }, picker), html("div", { class: "on-screen" }, crumbs, tiles), paper);

  // The button that was pressed is gone after a zoom, so the focus goes to the tile of `node`, or else to the first.
  function zoom(nodes, node) {
    path = nodes;
    hideTip();
    draw();
    ([...tiles.children].find((tile) => tile.node === node) ?? tiles.firstChild).focus({ preventScroll: true });
  }

  function choose(trail) {
    const chosen = trail.at(-1);
    if (chosen.symbol && binary.openSymbol) binary.openSymbol(chosen.symbol);
    else zoom([...path, ...trail.filter((each) => each.children.length)], chosen);
  }

  function printed(nodes, isWide) {
    const here = nodes.at(-1), isSimple = here.children.every((node) => node.children.length < 2) && here.children.length < 4;
    const whole = { width: isWide ? PAPER_WIDTH : PAPER_WIDTH / 2 - 8, height: isSimple ? 70 : isWide ? 270 : 150 };
    return html("figure", { class: isWide ? "wide" : "" },
      html("figcaption", {}, `${nodes.map((node) => node.name).join(" › ")}, ${number(here.size)} B`),
      html("div", { class: "tiles", style: `height:${whole.height}px` }, tilesOf(nodes, whole, () => {})));
  }

  function draw(printing) {
    if (printing) {
      const others = regions.filter((region) => path.length > 1 || region !== path[0]).sort((a, b) => b.size - a.size);
      show(paper, printed(path, true), others.map((region) => printed([region], region === largest || others.length === 1)));
      return;
    }
    const here = path.at(-1);
    const hint = binary.openSymbol ? "click a folder or file to zoom in, or a symbol to see what keeps it" : "click a tile to zoom in";
    show(paper);
    show(crumbs, path.slice(0, -1).map((node, index) =>
      [html("button", { class: "link", click: () => zoom(path.slice(0, index + 1), path[index + 1]) }, node.name), " › "]),
    html("b", {}, here.name), ` ${number(here.size)} B`, path.length === 1 && ` · ${hint}`);
    show(tiles, tilesOf(path, { width: tiles.clientWidth, height: tiles.clientHeight }, choose));
  }
  return draw;
}
