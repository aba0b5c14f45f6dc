const DATA = JSON.parse(document.getElementById("data").textContent);
const PALETTE = [
  "#2563a8", "#b4610a", "#2a8050", "#7b52ab", "#c5372c", "#147d89", "#8c6d00", "#b84d91", "#7a5c46", "#4b5aa8",
];
const GREY = "#5b6472";
const LABEL_GREY = "#6f7785";

// Users' text enters the page only through html() and svg(), as text nodes and attribute values, never as markup.
function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return show(element, children);
}

function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const number = new Intl.NumberFormat("en-US").format;
const signed = (value) => (value > 0 ? "+" : "") + number(value);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
const direction = (delta) => (delta > 0 ? "up" : delta < 0 ? "down" : "dim");
const change = (delta) => html("span", { class: direction(delta) }, signed(delta));

// A row of buttons that work like radio buttons.
function choice(labels, chosen, onChoice) {
  const press = (index) => buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === index));
  const buttons = labels.map((label, index) =>
    html("button", { click: () => { press(index); onChoice(index); } }, label));
  press(chosen);
  return html("div", { class: "choice" }, buttons);
}

const tip = document.getElementById("tip");

function showTip(x, y, heading, ...lines) {
  show(tip, html("b", {}, heading), lines.flat().filter(Boolean).map((line) => html("div", {}, line)));
  tip.hidden = false;
  tip.style.left = 0;
  tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + 18 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 12 : y + 18}px`;
}

function hideTip() {
  tip.hidden = true;
}

const dialog = document.querySelector("dialog");
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

// Opens the dialog, or replaces what it shows. When it closes, the browser gives the focus back to what opened it.
function openDialog(buttons, ...content) {
  hideTip();
  const close = html("button", { class: "close", click: () => dialog.close() }, "Close");
  show(dialog, html("div", {}, html("div", { class: "choice" }, buttons, close), content));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  dialog.querySelector("button").focus();
}

// A component keeps its colour throughout the page.
const colours = new Map();

function colourOf(name) {
  if (name.startsWith("[")) return name === "[other]" ? GREY : LABEL_GREY;
  if (!colours.has(name)) colours.set(name, PALETTE[colours.size % PALETTE.length]);
  return colours.get(name);
}
