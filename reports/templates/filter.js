// The filter bar. What it shows or hides has `data-filter`, whose value may name one of the bar's check boxes.
// An item is found by its text, by `data-also`, and by the text of the items around it.
// A list's `data-more` holds further rows, one a line, which are added when they are searched for in full.
// A section, or anything with `data-group`, goes when all its items do. The address holds the filter.
{
  const bar = document.querySelector(".filters");
  const search = document.getElementById("search");
  const boxes = [...bar.querySelectorAll("[type=checkbox]")];
  const noMatch = document.getElementById("no-match");
  const items = new Map();
  let opened = [];

  // Commands, programs and pictures mention names and cases that their item is not about.
  const NOT_OWN = "[data-filter], svg, button, .command, pre.code, .triptych";
  const ownText = (node) =>
    node.nodeType === Node.TEXT_NODE
      ? node.data
      : [...node.childNodes].map((child) => (child.matches?.(NOT_OWN) ? " " : ownText(child))).join("");

  function index() {
    for (const element of document.querySelectorAll("[data-filter]")) {
      const parent = items.get(element.parentElement.closest("[data-filter]"));
      items.set(element, { element, parent, text: `${ownText(element)} ${element.dataset.also ?? ""}`.toLowerCase() });
    }
  }

  function addRows(words) {
    for (const list of document.querySelectorAll("[data-more]")) {
      const more = list.dataset.more.split("\n");
      for (const text of more.filter((each) => words.includes(each.toLowerCase()) || each.toLowerCase() === words.join(" "))) {
        const row = list.appendChild(document.createElement("li"));
        row.dataset.filter = "";
        row.appendChild(document.createElement("code")).textContent = text;
        list.dataset.more = more.filter((each) => each !== text).join("\n");
        items.clear();
      }
    }
  }

  const mentions = (item, word) => item !== undefined && (item.text.includes(word) || mentions(item.parent, word));
  const linkTarget = () => document.getElementById(decodeURIComponent(location.hash.slice(1)));

  function unfold(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) {
      if (!fold.open) opened.push(fold);
      fold.open = true;
    }
  }

  // `target` is where a link led, which is shown even if the filter would hide it.
  function apply(target) {
    const words = search.value.toLowerCase().split(/[\s"']+/).filter((word) => word && word !== "--case");
    const off = boxes.filter((box) => !box.checked).map((box) => box.value);
    const isOn = (item) => !item || (!off.includes(item.element.dataset.filter) && isOn(item.parent));
    for (const fold of opened.splice(0)) fold.open = false;
    if (words.length) addRows(words);
    if (!items.size && (words.length || off.length)) index();

    for (const item of items.values()) {
      item.matches = isOn(item) && words.every((word) => mentions(item, word));
      item.element.hidden = true;
    }
    for (const item of items.values()) {
      if (!item.matches && !target?.contains(item.element) && !item.element.contains(target)) continue;
      for (let each = item; each; each = each.parent) each.element.hidden = false;
      const isAskedFor = item.parent && (!item.parent.matches || words.includes(item.text.trim().split(" ")[0]));
      if (words.length && item.matches && isAskedFor) unfold(item.element);
    }
    for (const group of document.querySelectorAll("section:not([data-filter]), [data-group]")) {
      group.hidden = !!group.querySelector("[data-filter]") && !group.querySelector("[data-filter]:not([hidden])");
    }
    noMatch.hidden = !(words.length || off.length) || [...items.values()].some((item) => item.matches);
    if (target) unfold(target);
  }

  function save() {
    apply(null);
    const query = new URLSearchParams(search.value ? { filter: search.value } : {});
    for (const box of boxes.filter((each) => !each.checked)) query.append("hide", box.value);
    history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
  }

  function restore() {
    const query = new URLSearchParams(location.search);
    search.value = query.get("filter") ?? "";
    for (const box of boxes) box.checked = !query.getAll("hide").includes(box.value);
    apply(linkTarget());
  }

  bar.addEventListener("input", save);
  bar.addEventListener("submit", (event) => event.preventDefault());
  noMatch.querySelector("button").addEventListener("click", () => {
    bar.reset();
    save();
    search.focus();
  });
  addEventListener("popstate", restore);
  addEventListener("hashchange", () => linkTarget()?.scrollIntoView());
  restore();
}
