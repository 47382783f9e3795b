// Looking at pictures: zoom, pan, blink and outline. The stylesheet does the drawing, from what is set here.

const MOST_ZOOM = 16;
const BLINK_MS = 350; // between two swaps, while the key is held
const DRAG_FROM = 4; // pixels

let lastBlink = 0;
let drag = null;

const modes = document.body.classList;
const pair = () => document.getElementById("pair");
const stageFrame = () => document.querySelector(".stage .frame");
const between = (low, value, high) => Math.min(Math.max(value, low), high);

/** The zoom of the large pictures, and the point of the photo in their middle, in fractions of it. */
function currentView() {
  const [zoom, x, y] = ["--zoom", "--at-x", "--at-y"].map((name) => +getComputedStyle(stageFrame()).getPropertyValue(name));
  return zoom > 1 ? withinPhoto({ zoom, x, y }) : { zoom, x, y };
}

function withinPhoto({ zoom, x, y }) {
  const half = 0.5 / zoom;
  return { zoom, x: between(half, x, 1 - half), y: between(half, y, 1 - half) };
}

function setView({ zoom, x, y }) {
  if (zoom < 1.05) return setZoomed(false);
  setZoomed(true);
  pair().style.setProperty("--own-zoom", Math.min(zoom, MOST_ZOOM));
  pair().style.setProperty("--own-x", x);
  pair().style.setProperty("--own-y", y);
}

function setZoomed(isZoomed) {
  for (const name of ["--own-zoom", "--own-x", "--own-y"]) pair()?.style.removeProperty(name);
  modes.toggle("zoomed", isZoomed);
  showModes();
}

function showModes() {
  const pressed = { zoom: modes.contains("zoomed"), blink: modes.contains("blinked"), outline: !modes.contains("bare") };
  for (const [action, isOn] of Object.entries(pressed)) {
    document.querySelector(`[data-action=${action}]`)?.setAttribute("aria-pressed", isOn);
  }
}

export function toggleZoom() {
  setZoomed(!modes.contains("zoomed"));
}

export function zoomBy(factor) {
  if (!pair()) return setZoomed(factor > 1);
  const view = currentView();
  setView({ ...view, zoom: view.zoom * factor });
}

export function blink(isHeld) {
  if (isHeld && performance.now() - lastBlink < BLINK_MS) return;
  lastBlink = performance.now();
  modes.toggle("blinked");
  showModes();
}

export function toggleOutline() {
  modes.toggle("bare");
  showModes();
}

/** A new pair starts whole and unswapped, or it would be judged on a part or under the wrong answer. */
export function reset({ keepZoom }) {
  modes.remove("blinked");
  setZoomed(keepZoom && modes.contains("zoomed"));
}

addEventListener("pointerdown", (event) => {
  const frame = event.target.closest(".stage .frame");
  if (!frame || event.button) return;
  drag = { start: event, view: currentView(), box: frame.getBoundingClientRect(), hasMoved: false };
});

addEventListener("pointermove", (event) => {
  if (!drag || !pair()) return;
  const { start, view, box } = drag;
  const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
  drag.hasMoved ||= Math.hypot(dx, dy) > DRAG_FROM;
  if (!drag.hasMoved || view.zoom === 1) return;
  modes.add("dragging");
  setView({ zoom: view.zoom, x: view.x - dx / box.width / view.zoom, y: view.y - dy / box.height / view.zoom });
});

function endDrag(event) {
  if (drag && pair() && !drag.hasMoved && event.type === "pointerup") {
    const { box, view } = drag;
    const zoom = Math.max(3, +pair().style.getPropertyValue("--edit-zoom"));
    if (view.zoom > 1) setZoomed(false);
    else setView({ zoom, x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height });
  }
  drag = null;
  modes.remove("dragging");
}
addEventListener("pointerup", endDrag);
addEventListener("pointercancel", endDrag);
addEventListener("click", (event) => event.target.closest(".close-up") && toggleZoom());
