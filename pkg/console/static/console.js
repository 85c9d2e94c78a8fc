// Every page works without this file. It adds live refresh and the box that selects all.
"use strict";

const offline = document.getElementById("offline");
const main = document.querySelector("main");
const interval = () => Number(main.querySelector("[data-live]")?.dataset.live);
let paused = false;

function showPauseButton() {
  const button = document.getElementById("pause");
  if (!button) return;
  button.hidden = false;
  button.textContent = paused ? "Resume" : "Pause";
}

// Replaces the page's content, and leaves the keyboard where it was.
function replace(fresh) {
  const controls = () => [...main.querySelectorAll("a, button")];
  const name = (control) => control.id || control.href || control.textContent;
  const focused = controls().includes(document.activeElement) && name(document.activeElement);
  main.replaceChildren(...fresh.querySelector("main").childNodes);
  document.title = fresh.title;
  showPauseButton();
  controls().find((control) => name(control) === focused)?.focus({ preventScroll: true });
}

// Nothing moves under someone who is selecting text or pressing on it.
const busy = () => paused || document.hidden || !getSelection().isCollapsed || main.matches(":active");

async function refresh() {
  if (!busy()) {
    try {
      // The origin leaves out a user name and password in the address, which fetch refuses.
      const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(20000) });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      offline.hidden = Boolean(fresh.getElementById("offline"));
      if (offline.hidden && !busy()) replace(fresh);
    } catch {
      offline.hidden = false;
    }
  }
  if (interval()) setTimeout(refresh, interval());
}

if (interval()) setTimeout(refresh, interval());
showPauseButton();
main.addEventListener("click", (event) => {
  if (event.target.id !== "pause") return;
  paused = !paused;
  showPauseButton();
});

const all = document.getElementById("pick-all");
if (all) {
  const boxes = [...all.form.querySelectorAll("[name=at]")];
  all.hidden = false;
  all.form.addEventListener("change", (event) => {
    if (event.target === all) boxes.forEach((box) => (box.checked = all.checked));
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  });
}
