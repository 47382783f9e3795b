// The grid's tiles: which one the keys act on, and which ones a person can see.

export const tiles = () => [...document.querySelectorAll(".tile")];
export const marked = () => document.querySelector(".tile.marked");

export function mark(tile, block = "nearest") {
  if (!tile) return;
  marked()?.classList.remove("marked");
  tile.classList.add("marked");
  tile.scrollIntoView({ block });
}

/** Move the mark, and say whether there was a tile to move it to. */
export function move(right, down) {
  const all = tiles();
  const columns = all.filter((tile) => tile.offsetTop === all[0].offsetTop).length;
  const target = all[all.indexOf(marked()) + right + down * columns];
  mark(target);
  return Boolean(target);
}

/** Whether the tile's question and pictures lie wholly on the screen. */
export function isInView(tile) {
  const [question, pictures] = ["h2", ".worlds"].map((part) => tile.querySelector(part).getBoundingClientRect());
  const view = document.getElementById("tiles").getBoundingClientRect();
  return question.top >= view.top - 1 && pictures.bottom <= view.bottom + 1;
}
