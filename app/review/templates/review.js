// Verdicts, undo, and moving between pages. The server renders every page, and this script swaps it in.

import * as grid from "./grid.js";
import * as viewer from "./viewer.js";

const GLANCE_MS = 250; // a verdict that comes sooner after a pair appears is a double press, and not a judgement
const UNDO_STEPS = 1000;

const find = (selector) => document.querySelector(selector);
const here = () => location.pathname + location.search;
const isGrid = () => Boolean(find("#tiles"));

let queue = Promise.resolve();
let waiting = 0;
let glance, messageTimer;
let isTabbing = false; // the person moves the focus by keyboard, so it must stay where they put it

/** Run one piece of work after another. The page takes no verdict meanwhile, nor for a glance afterwards. */
function enqueue(work) {
  waiting++;
  clearTimeout(glance);
  document.body.ariaBusy = "true";
  queue = queue
    .then(work)
    .catch((error) => say(error.message, { isProblem: true }))
    .then(() => {
      if (!--waiting) glance = setTimeout(() => (document.body.ariaBusy = "false"), GLANCE_MS);
    });
}

function say(text, { isProblem = false } = {}) {
  clearTimeout(messageTimer);
  Object.assign(find("#message"), { textContent: text, className: isProblem ? "problem" : "" });
  if (text && !isProblem) messageTimer = setTimeout(() => say(""), 1200 + 40 * text.length);
}

async function request(address, options) {
  const reply = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Start `crossworld review` again, and go on here.");
  });
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}

// Pages

async function fetchPage(address) {
  const html = await (await request(address)).text();
  return document.adoptNode(new DOMParser().parseFromString(html, "text/html").getElementById("page"));
}

/** Wait until a page's large pictures can be drawn. One that fails to load is caught when it is judged. */
const picturesOf = (page) => Promise.allSettled([...page.querySelectorAll(".stage img")].map((image) => image.decode()));

async function show(address, { isNew = true } = {}) {
  const [page, old] = [await fetchPage(address), find("#page")];
  await picturesOf(page);
  const wasGrid = isGrid();
  replace(old, page);
  if (isNew && (page.dataset.here || address) !== here()) history.pushState(null, "", address);
  settle();
  viewer.reset({ keepZoom: wasGrid && isGrid() });
  if (find("#message.problem")) say("");
  if (page.dataset.pairs !== old.dataset.pairs) say(`A build has ended. The run now has ${page.dataset.pairs} pairs.`);
}

/** Swap in a part of a page, and keep what the person had opened or focused. */
function replace(old, part) {
  const { name, rel, dataset } = document.activeElement;
  const focused = (name && `[name="${name}"]`) || (rel && `[rel="${rel}"]`) || (dataset.action && `footer [data-action="${dataset.action}"]`);
  const hadFocus = old.contains(document.activeElement);
  old.replaceWith(part);
  if (isTabbing && hadFocus && focused) find(focused)?.focus();
}

/** Fit a page that has just appeared to this tab's state. */
function settle() {
  // The address names the pair that is shown, so that Back and a reload return to it.
  history.replaceState(null, "", find("#page").dataset.here || here());
  if (find("details")) find("details").open = sessionStorage.details === "true";
  grid.mark(grid.tiles().find((tile) => !tile.dataset.verdict) ?? grid.tiles()[0]);
  setUndoSteps(undoSteps());
}

function follow(relation) {
  enqueue(async () => {
    const address = find(`a[rel=${relation}]`)?.getAttribute("href");
    if (address) await show(address);
    else if (relation === "next" && find("#pair")) say("A random sample skips no pair. If in doubt, reject it.");
  });
}

// Verdicts

/** For each verdict given in this tab: the page that it was given on, and the reviews that take it back. */
const undoSteps = () => JSON.parse(sessionStorage.undo ?? "[]");

function setUndoSteps(steps) {
  sessionStorage.undo = JSON.stringify(steps.slice(-UNDO_STEPS));
  find("[data-action=undo]").disabled = !steps.length;
}

async function save(reviews) {
  try {
    await request("/verdicts", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(reviews) });
  } catch (error) {
    if (error.status === 409) await show(here());
    error.message = `Not saved. ${error.message}`;
    throw error;
  }
}

const isLoaded = (pair) => [...pair.querySelectorAll("img")].every((image) => image.complete && image.naturalWidth);

/** Give a verdict on pairs that are on the screen, and then go on with `next`. */
function judge(pairs, verdict, next) {
  if (document.body.ariaBusy === "true") return say("Too quick, so that was not counted.");
  if (verdict && !pairs.every(isLoaded)) {
    return say("Not saved. A picture has not loaded. If it is missing from the run, build the run again.", { isProblem: true });
  }
  enqueue(async () => {
    // With `shown`, the server refuses to overwrite a verdict that this tab has not seen.
    const reviews = pairs.map(({ dataset }) => ({ pair: dataset.pair, verdict, shown: dataset.verdict || null, sampled: dataset.sampled === "true" }));
    await save(reviews);
    setUndoSteps([...undoSteps(), { address: here(), reviews: reviews.map((one) => ({ ...one, verdict: one.shown, shown: verdict })) }]);
    for (const pair of pairs) pair.dataset.verdict = verdict ?? "";
    const done = { accept: "Accepted", reject: "Rejected" }[verdict] ?? "Cleared";
    say(pairs.length > 1 ? `${done} ${pairs.length} pairs` : `${done} pair ${pairs[0].dataset.number}`);
    await next();
  });
}

/** Tiles stay where they are after a verdict, even if they no longer fit the filters. Only the counts change. */
async function refreshCounts() {
  replace(find("#top"), (await fetchPage(here())).querySelector("#top"));
}

function decide(verdict, clickedTile) {
  const pair = find("#pair");
  if (pair) {
    if (verdict || pair.dataset.verdict) judge([pair], verdict, () => show(verdict ? pair.dataset.after : here()));
    return;
  }
  const tile = clickedTile ?? grid.marked();
  if (!tile) return;
  if (!clickedTile && !grid.isInView(tile)) return grid.mark(tile); // show it first
  const isTakenBack = clickedTile && tile.dataset.verdict === verdict;
  judge([tile], isTakenBack ? null : verdict, () => {
    grid.mark(tile);
    if (verdict && !clickedTile) grid.move(1, 0);
    return refreshCounts();
  });
}

function acceptRest() {
  if (!isGrid()) return;
  const open = () => grid.tiles().filter((tile) => !tile.dataset.verdict);
  async function goOn() {
    if (!open().length) return show(find("a[rel=next]").getAttribute("href") ?? "/result");
    grid.mark(open()[0], "start");
    await refreshCounts();
  }
  const inView = open().filter(grid.isInView);
  if (inView.length) judge(inView, "accept", goOn);
  else if (!waiting) enqueue(goOn);
}

function undo() {
  enqueue(async () => {
    const steps = undoSteps();
    const step = steps.pop();
    if (!step) return say("There is no verdict to take back.");
    await save(step.reviews).catch((error) => {
      if (error.status === 409) setUndoSteps(steps); // the pair is gone or judged anew, and must not block the steps before it
      throw error;
    });
    setUndoSteps(steps);
    say("Taken back");
    await show(step.address);
    grid.mark(find(`.tile[data-pair="${step.reviews[0].pair}"]`));
  });
}

// Keys and clicks

const tileOf = (event) => event.target.closest(".tile");
const actions = {
  accept: (event) => decide("accept", event.type === "click" ? tileOf(event) : null),
  reject: (event) => decide("reject", event.type === "click" ? tileOf(event) : null),
  clear: () => decide(null),
  "accept-rest": acceptRest,
  undo,
  zoom: viewer.toggleZoom,
  in: () => viewer.zoomBy(1.5),
  out: () => viewer.zoomBy(1 / 1.5),
  blink: (event) => viewer.blink(event.repeat),
  outline: viewer.toggleOutline,
  help: () => find("#help").showModal(),
  left: () => (isGrid() && grid.move(-1, 0)) || follow("prev"),
  right: () => (isGrid() && grid.move(1, 0)) || follow("next"),
  up: () => grid.move(0, -1),
  down: () => grid.move(0, 1),
  open: () => grid.marked().querySelector("a").click(),
};
const KEYS = {
  a: "accept", r: "reject", c: "clear", s: "accept-rest", u: "undo", "?": "help",
  z: "zoom", "+": "in", "=": "in", "-": "out", b: "blink", " ": "blink", o: "outline",
  arrowleft: "left", arrowright: "right",
};
const GRID_KEYS = { arrowup: "up", arrowdown: "down", enter: "open" };
const VERDICTS = ["accept", "reject", "clear", "accept-rest"];

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || find("#help").open) return;
  const stepsThroughMenu = event.target.matches?.("select") && ["ArrowUp", "ArrowDown"].includes(event.key);
  if (event.key === "Tab" || stepsThroughMenu) isTabbing = true;
  if (!isTabbing) document.activeElement.blur(); // or a menu that was clicked would take the keys
  const key = event.key.toLowerCase();
  const hasFocus = isTabbing && document.activeElement !== document.body;
  // A focused control keeps Enter and Space, and a menu its up and down. Letters always act on the pair.
  if (hasFocus && (key === "enter" || key === " ")) return event.repeat && event.preventDefault();
  const action = KEYS[key] ?? (isGrid() && !event.target.matches("select") ? GRID_KEYS[key] : null);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || action === "blink") actions[action](event);
});

addEventListener("pointerdown", () => (isTabbing = false));

addEventListener("click", (event) => {
  const action = event.target.closest("[data-action]")?.dataset.action;
  const isDouble = event.detail > 1;
  if (action && !(isDouble && VERDICTS.includes(action))) actions[action](event);
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.rel) follow(link.rel);
  else if (!isDouble) enqueue(() => show(link.getAttribute("href")));
});

addEventListener("change", ({ target: { form } }) => {
  const address = `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
  enqueue(() => show(address).finally(() => form.reset()));
});
addEventListener("toggle", ({ target }) => target.matches("details") && (sessionStorage.details = target.open), true);
addEventListener("popstate", () => enqueue(() => show(here(), { isNew: false })));
addEventListener("pageshow", (event) => event.persisted && location.reload());

enqueue(async () => {
  settle();
  viewer.reset({ keepZoom: false });
  await picturesOf(document);
});
