const SYMBOLS_AT_FIRST = 15;
const SYMBOLS_AT_A_TIME = 200;

// Reverses `spellings` in symbol_data.py.
function spelled(forms) {
  const [name, inTable = name, onTile = name] = [forms].flat();
  return { name, inTable, onTile, suffix: "" };
}

// Reverses `symbols_that_fit` in symbol_data.py.
function unpackedSymbols({ symbols, files }) {
  return symbols.map(([forms, fileNumber, region, component, size, delta]) => {
    const shares = Array.isArray(component) ? component : [[component, size]];
    return Object.assign(spelled(forms), { file: files[fileNumber], region, shares, size, delta });
  });
}

// A symbol's short name. A click calls `onOpen` if there is one, and otherwise shows the whole name.
function symbolName(symbol, onOpen) {
  const text = html("code", {}, symbol.inTable + symbol.suffix);
  const title = symbol.inTable === symbol.name ? undefined : symbol.name;
  if (onOpen) return html("button", { class: "link", title, click: () => onOpen(symbol) }, text);
  if (!title) return text;
  const click = ({ currentTarget }) => {
    const isWhole = currentTarget.getAttribute("aria-expanded") === "false";
    currentTarget.setAttribute("aria-expanded", isWhole);
    show(text, isWhole ? symbol.name : symbol.inTable);
  };
  return html("button", { class: "link abridged", title, "aria-expanded": false, click }, text);
}

function sourceOf({ file, header, line }) {
  if (header) return file ? `${file}, from ${header}:${line}` : `${header}:${line}`;
  return file && line ? `${file}:${line}` : file;
}

const byText = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

// The columns that these symbols have something for. Figures sort with the largest first, and text from A to Z.
function symbolColumns({ symbols, openSymbol }) {
  return [
    {
      heading: "Symbol", cell: (symbol) => symbolName(symbol, openSymbol),
      compare: (a, b) => byText(a.name.toLowerCase(), b.name.toLowerCase()),
    },
    symbols.some((symbol) => symbol.file) && {
      heading: "File", kind: "file", cell: sourceOf,
      compare: (a, b) => !a.file - !b.file || byText(a.file, b.file) || (a.line ?? 0) - (b.line ?? 0),
    },
    { heading: "Region", kind: "region", cell: (symbol) => symbol.region, compare: (a, b) => byText(a.region, b.region) },
    symbols.some((symbol) => symbol.address) && {
      heading: "Address", kind: "address", cell: (symbol) => symbol.address,
      compare: (a, b) => !a.address - !b.address || byText(a.address, b.address),
    },
    {
      heading: "Size", kind: "n", cell: ({ size }) => (size ? number(size) : "removed"),
      compare: (a, b) => a.size - b.size,
    },
    symbols.some((symbol) => symbol.delta !== null) && {
      heading: "Change", kind: "n", cell: ({ delta }) => delta !== null && change(delta),
      compare: (a, b) => Math.abs(a.delta) - Math.abs(b.delta),
    },
  ].filter(Boolean);
}

// Returns a test of whether a symbol matches one word of a search. An address finds the symbol that it lies in.
function matcher(word) {
  const hasWord = (symbol) => {
    const { name, suffix, file, header, region, section, shares } = symbol;
    symbol.text ??= [name + suffix, file, header, region, section, ...shares.map(([component]) => component)].join(" ").toLowerCase();
    return symbol.text.includes(word);
  };
  if (!/^0x[0-9a-f]+$/.test(word)) return hasWord;
  const wanted = BigInt(word);
  const hasAddress = ([start, size]) => start && wanted >= BigInt(start) && wanted - BigInt(start) < size;
  return (symbol) => (symbol.spans ?? [[symbol.address, symbol.size]]).some(hasAddress) || hasWord(symbol);
}

// Sets up the section "Symbols". Nothing in it depends on the width, so it needs no function to draw it again.
function symbolsSection(section, binary) {
  const columns = symbolColumns(binary), headings = columns.map(({ heading, kind }) => [heading, kind]);
  const table = listing(headings, []), [body] = table.tBodies;
  let sorted = [], length = SYMBOLS_AT_FIRST;
  const restart = () => { length = SYMBOLS_AT_FIRST; list(); };
  const label = binary.openSymbol ? "Name, file or 0x address" : "Name, file or component";
  const search = html("input", { type: "search", placeholder: label, "aria-label": `Search by ${label.toLowerCase()}`, input: restart });
  const used = new Set(binary.symbols.map((symbol) => symbol.region));
  const regions = html("select", { "aria-label": "Region", change: restart },
    html("option", { value: "" }, "All regions"), [...used].sort().map((name) => html("option", { value: name }, name)));
  const filter = html("p", { class: "note filter on-paper" }), status = html("span", { role: "status" });
  const more = html("button", { class: "link on-screen", click: showMore }, "Show more");
  section.append(html("div", { class: "controls search" }, search, used.size > 1 && regions), filter, table,
    html("p", { class: "hint" }, status, more));

  // The button may be gone afterwards, so the focus goes to the first new row.
  function showMore() {
    const first = length;
    length += SYMBOLS_AT_A_TIME;
    list();
    const row = body.rows[first];
    row.tabIndex = -1;
    (row.querySelector("button") ?? row).focus();
  }

  function list() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const tests = [(symbol) => !regions.value || symbol.region === regions.value, ...words.map(matcher)];
    const found = sorted.filter((symbol) => tests.every((test) => test(symbol)));
    show(body, found.slice(0, length).map((symbol) => listingRow(headings, columns.map(({ cell }) => cell(symbol)))));
    const conditions = [words.length && `match “${search.value.trim()}”`, regions.value && `are in ${regions.value}`].filter(Boolean);
    show(filter, `This table is filtered: it lists only symbols that ${conditions.join(" and ")}.`);
    filter.hidden = !conditions.length;
    const bytes = conditions.length ? `, which have ${number(sum(found.map((symbol) => symbol.size)))} B together` : "";
    show(status,
      found.length ? `${number(body.rows.length)} of ${plural(found.length, "symbol")}${bytes}. ` : "No symbol matches. ",
      binary.omittedCount && html("span", { class: "left-out" },
        `The ${number(binary.omittedCount)} smallest were left out to keep this page small. `));
    more.hidden = found.length <= length;
  }

  const sort = makeSortable(table, (column) => columns[column].kind === "n", (column, isDescending) => {
    const { compare } = columns[column];
    sorted = [...binary.symbols].sort((a, b) => (isDescending ? compare(b, a) : compare(a, b)) || b.size - a.size);
    list();
  });
  const first = binary.symbols.some((symbol) => symbol.delta) && !binary.sortsBySize ? "Change" : "Size";
  sort(columns.findIndex(({ heading }) => heading === first));
}
