// Reverses `_places` in file_page.py. Addresses are padded to one length, so that they sort as text.
function fileSymbols() {
  const digits = most([4, ...DATA.addresses.map((address) => address.length)]);
  const symbols = unpackedSymbols(DATA);
  symbols.forEach((symbol, row) => Object.assign(symbol, {
    suffix: DATA.suffixes[row] ?? "",
    address: DATA.addresses[row] && `0x${DATA.addresses[row].padStart(digits > 4 ? Math.max(digits, 8) : 4, "0")}`,
    spans: DATA.spans[row],
    line: DATA.lines[row],
    header: DATA.headers[row],
    section: DATA.sectionNames[DATA.sections[row]],
    first: symbols[DATA.firstRows[row] ?? row],
  }));
  return symbols;
}

const binary = { ...DATA, symbols: fileSymbols(), sortsBySize: true, openSymbol: (symbol) => openSymbol(symbol.first, []) };
const treemap = document.querySelector("section.treemap");
const drawTreemap = treemap ? treemapSection(treemap, binary) : () => {};
if (treemap) symbolsSection(document.querySelector("section.symbols"), binary);

document.querySelector("main").addEventListener("click", ({ target }) => {
  const link = target.closest("[data-symbol]");
  if (link) binary.openSymbol(binary.symbols[link.dataset.symbol]);
});
keepDrawn(drawTreemap);
