// Calls draw(printing) now, and whenever the page needs it again: for another width, an opened part, or print.
// Paper cannot be unfolded, so everything that is folded is opened for it, and folded again afterwards.
function keepDrawn(draw) {
  let folded = null;  // while printing, what to fold again
  let width = null;

  function drawOnScreen() {
    if (folded) return;
    width = innerWidth;
    fitTables(false);
    draw(false);
  }

  function startPrinting() {
    if (folded) return;
    folded = [...document.querySelectorAll("details:not([open])")];
    folded.forEach((element) => { element.open = true; });
    fitTables(true);
    draw(true);
  }

  function stopPrinting() {
    if (!folded) return;
    folded.forEach((element) => { element.open = false; });
    folded = null;
    drawOnScreen();
  }

  document.querySelectorAll("main > details").forEach((element) => element.addEventListener("toggle", drawOnScreen));
  addEventListener("resize", () => width !== innerWidth && drawOnScreen());
  addEventListener("scroll", hideTip);
  addEventListener("beforeprint", startPrinting);
  addEventListener("afterprint", stopPrinting);
  matchMedia("print").addEventListener("change", ({ matches }) => (matches ? startPrinting() : stopPrinting()));
  drawOnScreen();
}
