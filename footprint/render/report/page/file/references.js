// The dialog for one symbol: what keeps it, what it refers to, and what would go with it, as `footprint why` says.
const RELATED_AT_FIRST = 8;
const LEFT_OUT = { ...spelled("[a symbol that was left out of this page]"), size: 0 };
let graph = null;

// Reverses `_graph` in file_page.py. It is unpacked at the first click, so that a large page opens at once.
function unpackedGraph() {
  const kinds = DATA.referenceKinds, passedThrough = new Set(DATA.passedThrough);
  const nodes = DATA.nodes.map(([row, size], index) => ({
    symbol: binary.symbols[row] ?? LEFT_OUT, size, root: DATA.roots[index], isPassedThrough: passedThrough.has(index),
    targets: new Map(), referrers: new Map(),
  }));
  const nodesOf = new Map();
  DATA.nodes.forEach(([, , parent, ...targets], index) => {
    const node = nodes[index];
    node.parent = nodes[parent];
    for (const packed of targets) {
      const target = nodes[Math.floor(packed / kinds.length)], kind = kinds[packed % kinds.length];
      node.targets.set(target, kind);
      target.referrers.set(node, kind);
    }
    if (!nodesOf.has(node.symbol)) nodesOf.set(node.symbol, []);
    nodesOf.get(node.symbol).push(node);
  });
  for (const indices of DATA.members) {
    const member = indices.map((index) => nodes[index]);
    member.forEach((node) => { node.member = member; });
  }
  return nodesOf;
}

// A function and its jump table are two nodes but one symbol. Of a label, only the given bytes are meant.
function wholeSize(symbol, bytes) {
  return symbol.name.startsWith("[") ? bytes : sum(graph.get(symbol).map((node) => node.size));
}

// The chain from a root to a node, as [symbol, how it is kept]. A call through the PLT is still a call.
function chainTo(last) {
  const nodes = [last];
  while (nodes.at(-1).parent) nodes.push(nodes.at(-1).parent);
  if (!nodes.at(-1).root) return [];
  const chain = [];
  let how = null;
  for (const node of nodes.reverse()) {
    how ??= node.parent?.targets.get(node) ?? node.root;
    if (node.isPassedThrough && node !== last) continue;
    chain.push([node.symbol, how, wholeSize(node.symbol, node.size)]);
    how = null;
  }
  return chain;
}

// The symbols next to these nodes on one `side`, "targets" or "referrers", as [symbol, kind of reference, bytes].
function neighbours(nodes, side) {
  const seen = new Set(nodes), found = new Map(), pending = [...nodes];
  while (pending.length) {
    for (const [next, kind] of pending.pop()[side]) {
      if (seen.has(next)) continue;
      seen.add(next);
      if (next.isPassedThrough) pending.push(next);
      else found.set(next.symbol, [next.symbol, found.get(next.symbol)?.[1] ?? kind, (found.get(next.symbol)?.[2] ?? 0) + next.size]);
    }
  }
  return [...found.values()].map(([symbol, kind, bytes]) => [symbol, kind, wholeSize(symbol, bytes)]).sort((a, b) => b[2] - a[2]);
}

function reachableFrom(starts, avoided) {
  const reached = new Set(starts);
  for (const node of reached) {
    for (const target of node.targets.keys()) if (!avoided.has(target)) reached.add(target);
  }
  return reached;
}

function keptOnlyBy(dropped) {
  const reachable = reachableFrom(dropped, new Set());
  const keptFromOutside = [...reachable].filter((node) =>
    !dropped.has(node) && (node.root || [...node.referrers.keys()].some((referrer) => !reachable.has(referrer))));
  const kept = reachableFrom(keptFromOutside, dropped);
  return new Set([...reachable].filter((node) => !kept.has(node)));
}

// The linker leaves out an archive member's unused code with the last of its used symbols.
function unusedPartsOfMembersThatGo(gone) {
  const isUsed = (node) => node.root || node.parent;
  const members = new Set([...gone].filter((node) => node.member && isUsed(node)).map((node) => node.member));
  return [...members].flatMap((member) => {
    const left = new Set(member.filter((node) => !gone.has(node)));
    const isNeeded = (node) => isUsed(node) || [...node.referrers.keys()].some((source) => !gone.has(source) && !left.has(source));
    return [...left].some(isNeeded) ? [] : [...left];
  });
}

// What would go with these nodes, as [symbol, "", bytes]. This is `retained` in binary/references/graph.py.
function retainedBy(nodes) {
  const dropped = new Set();
  let gone, more = nodes;
  while (more.length) {
    more.forEach((node) => dropped.add(node));
    gone = keptOnlyBy(dropped);
    more = unusedPartsOfMembersThatGo(gone);
  }
  const sizes = new Map();
  for (const node of gone) sizes.set(node.symbol, (sizes.get(node.symbol) ?? 0) + node.size);
  return [...sizes].map(([symbol, size]) => [symbol, "", size]).sort((a, b) => b[2] - a[2]);
}

function relatedList(kind, heading, related, shown, open) {
  const item = ([symbol, how, size]) => html("li", {},
    html("span", { class: "who" }, symbolName(symbol, symbol !== LEFT_OUT && open), html("small", {}, [how, sourceOf(symbol)].filter(Boolean).join(" · "))),
    html("span", { class: "n" }, `${number(size)} B`));
  const list = html(kind === "chain" ? "ol" : "ul", {}, related.slice(0, shown).map(item));
  const showMore = () => {
    const first = list.children.length;
    list.append(...related.slice(first, first + SYMBOLS_AT_A_TIME).map(item));
    more.hidden = list.children.length === related.length;
    (list.children[first].querySelector("button") ?? dialog.querySelector("button")).focus();
  };
  const more = html("button", { class: "link", click: showMore }, "Show more");
  return html("section", { class: `related ${kind}` }, html("h4", {}, heading), list, related.length > shown && more);
}

function references(symbol, open) {
  if (DATA.noReferences) return html("p", { class: "note" }, `What keeps it is not known, because this file ${DATA.noReferences}.`);
  const nodes = (graph ??= unpackedGraph()).get(symbol);
  if (!nodes || ["[padding]", "[reserved]"].includes(symbol.name)) return [];
  // The parts of a label, such as the strings of one file, are unrelated, so they have no one chain.
  const hasOneChain = nodes.length === 1 || !symbol.name.startsWith("[");
  const chain = hasOneChain ? chainTo(nodes[0]) : [];
  const targets = neighbours(nodes, "targets"), referrers = neighbours(nodes, "referrers");
  const retained = hasOneChain ? retainedBy(nodes) : [];
  const counted = (heading, related) => `${heading} ${related.length ? plural(related.length, "symbol") : "nothing"}`;
  return [
    hasOneChain && !chain.length && html("p", { class: "note" }, "No chain of references to it was found. " +
      "It may share a section with used code, be linked without --gc-sections, or be kept by the linker script."),
    html("div", { class: "pair" },
      html("div", {},
        chain.length && relatedList("chain", "What keeps it", chain, Infinity, open),
        relatedList("referrers", counted("Referred to by", referrers), referrers, RELATED_AT_FIRST, open)),
      html("div", {},
        relatedList("targets", counted("It calls or refers to", targets), targets, RELATED_AT_FIRST, open),
        retained.length && relatedList("retained", `Dropping it would free ${number(sum(retained.map(([, , size]) => size)))} B`,
          retained, retained.length > 1 ? RELATED_AT_FIRST : 1, open))),
  ];
}

// `visited` has the symbols that led here, for the button "Back".
function openSymbol(symbol, visited) {
  const open = (next) => openSymbol(next, [...visited, symbol]);
  const back = visited.length && html("button", { click: () => openSymbol(visited.at(-1), visited.slice(0, -1)) }, "← Back");
  const places = binary.symbols.filter((row) => row.first === symbol).map(({ size, delta, region, section, address }) =>
    html("span", {}, html("b", {}, size ? `${number(size)} B` : "Removed"), delta && [" ", change(delta)],
      ` ${size ? "in" : "from"} ${[region, section].filter(Boolean).join(", ")}`, address && [" at ", html("code", {}, address)]));
  openDialog(back, html("h3", {}, html("code", {}, symbol.name + symbol.suffix)), html("small", {}, sourceOf(symbol)),
    html("div", { class: "legend" }, places), references(symbol, open));
}
