const control = (key) => [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
const pair = document.getElementById("pair");
let leaving = false; // a second key press must not land on the pair that is just being left

async function save(verdict) {
  if (leaving) return;
  leaving = true;
  try {
    const body = JSON.stringify({ pair: pair.dataset.pair, verdict, sampled: pair.dataset.sampled === "true" });
    const reply = await fetch("/verdict", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (!reply.ok) throw new Error(await reply.text());
    verdict ? location.assign(control("arrowright").href) : location.reload();
  } catch (error) {
    document.getElementById("problem").textContent = `Not saved: ${error.message}`;
    leaving = false;
  }
}

const actions = {
  a: () => save("accept"),
  r: () => save("reject"),
  u: () => save(null),
  b: () => pair.classList.toggle("blinked"),
  o: () => pair.classList.toggle("bare"),
};
for (const [key, action] of Object.entries(actions)) control(key)?.addEventListener("click", action);

addEventListener("keydown", (event) => {
  const chosen = control(event.key === " " ? "b" : event.key.toLowerCase());
  if (!chosen || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form")) return;
  event.preventDefault();
  if (!event.repeat && !leaving) chosen.click();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.querySelector("form").addEventListener("change", (event) => event.target.form.submit());
