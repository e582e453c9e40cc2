// Every link and form works without this file. With it, the graph and the keyboard's focus stay in place.
import { pin, place } from "./viewport.js";

let latest, opener;

async function show(url, { settle = place, remember = true, focus = document.activeElement.id } = {}) {
  document.body.ariaBusy = true;
  const request = (latest = fetch(url).then((response) => response.text()));
  const html = await request.catch(() => location.assign(url));
  if (request !== latest || !html) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  if (remember) history.pushState(null, "", url);
  document.title = page.title;
  document.body.replaceWith(page.body);
  settle();
  (document.getElementById(focus) ?? document.querySelector("main"))?.focus({ preventScroll: true });
}

/** The keyboard follows a link into the panel that it opens, and comes back when the panel closes. */
function nextFocus(link) {
  if (link.matches(".close")) return opener;
  if (link.closest(".panel")) return "panel";
  if (!link.matches(".head, .producer, .wire")) return link.id;
  opener = link.id;
  return "panel";
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='lineage?'], a.skip");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches(".skip")) return document.querySelector(link.getAttribute("href")).focus();
  const steady = link.closest(".card, .wire") ?? document.querySelector(".card:is(.selected, .focus)");
  const anchor = link.matches("[data-stay]") && (steady ?? document.querySelector(".card"));
  show(link.getAttribute("href"), { settle: anchor ? pin(anchor) : place, focus: nextFocus(link) });
});

addEventListener("submit", (event) => {
  event.preventDefault();
  const filled = [...new FormData(event.target)].filter(([, value]) => value);
  show(`${event.target.getAttribute("action")}?${new URLSearchParams(filled)}`);
});

// Each digit typed into a date is a change, so a typed date waits for Enter.
let typing = false;
for (const type of ["keydown", "keyup", "pointerdown"]) addEventListener(type, () => (typing = type === "keydown"));

addEventListener("change", ({ target }) => {
  if (target.matches("select, [type=checkbox]") || (target.type === "date" && !typing)) target.form.requestSubmit();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".panel .close")?.click();
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    document.getElementById("search")?.select();
  }
});

addEventListener("popstate", () => show(location.href, { remember: false }));
place();
