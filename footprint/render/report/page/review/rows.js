// The rows of a log: how to name one, and the dialog that shows its change.
const short = (sha) => sha.slice(0, 8);
const isoDate = (day) => new Date(day * 864e5).toISOString().slice(0, 10);

// Reverses _delta_encode in page_data.py.
function unpacked(steps) {
  let value = 0;
  return steps.flatMap((step) => {
    if (Array.isArray(step)) return Array(step[0]).fill(value);
    return step === null ? null : (value += step);
  });
}

function commitOf(index) {
  const [sha, subject, author] = DATA.commits[index];
  return { sha, subject, author };
}

// How to title and link a commit.
function commitHeading(index) {
  const { sha, subject, author } = commitOf(index);
  return { name: short(sha), subject, author, address: subject !== undefined && DATA.commitUrl?.replace("{new}", sha) };
}

// The same for the change at a row. Unless that is known to be one commit's, it is a range, and has no author.
function rowHeading(binary, row) {
  const count = binary.commitCounts[row];
  if (!row || count === 1 || binary.commits[row - 1] === binary.commits[row]) return commitHeading(binary.commits[row]);
  const [old, last] = [row - 1, row].map((each) => commitOf(binary.commits[each]));
  return {
    name: `${short(old.sha)}..${short(last.sha)}`,
    subject: count ? `${plural(count, "commit")}, not measured one by one` : "Between two logged commits",
    address: last.subject !== undefined && DATA.rangeUrl?.replace("{old}", old.sha).replace("{new}", last.sha),
  };
}

function openRow(heading, day, ...content) {
  const { name, subject, address } = heading;
  openDialog([],
    html("h3", {}, subject ?? name),
    html("small", {}, html(address ? "a" : "span", { class: "sha", ...(address && { href: address }) }, name),
      ` · ${byline(heading, day)}`),
    content);
}

function openFailure({ commit, day, message }) {
  openRow(commitHeading(commit), day, html("p", {}, message));
}

function openDiff(binary, row) {
  const note = baseline(binary, row);
  const figures = binary.metrics.filter((metric) => metric.values[row] !== null).map((metric) =>
    html("span", {}, html("b", {}, metric.label), ` ${number(metric.values[row])} `,
      deltaAt(metric, row) && change(deltaAt(metric, row))));
  openRow(rowHeading(binary, row), binary.days[row],
    note && html("p", { class: "note" }, note), html("div", { class: "legend" }, figures), row && symbolDiff(binary, row));
}

function symbolDiff(binary, row) {
  const diff = binary.diffs[row], kind = binary.snapshots[row];
  if (kind === "s" || diff?.rows.length === 0) return html("p", { class: "dim" }, "No symbol changed.");
  if (!diff) {
    const [before, after] = [row - 1, row].map((each) => short(commitOf(binary.commits[each]).sha));
    const cause = kind === "d" ? "This diff was left out to keep the page small" : "The log has no symbols for this change";
    return html("p", { class: "dim" }, `${cause}. `,
      before !== after && [html("code", {}, `footprint diff ${before} ${after}`), " shows them."]);
  }
  const rows = diff.rows.map(([name, file, region, before, after, keeper]) => [
    [symbolName(spelled(name)), keeper && html("small", {}, "kept by ", html("code", {}, keeper))],
    file, region, number(before), number(after), change(after - before),
  ]);
  const [count, delta] = diff.rest;
  if (count) rows.push([html("span", { class: "dim" }, `${number(count)} more`), "", "", "", "", change(delta)]);
  const columns = [["Symbol"], ["File", "file"], ["Region", "region"], ["Before", "n extra"], ["After", "n extra"]];
  return listing([...columns, ["Change", "n"]], rows);
}
