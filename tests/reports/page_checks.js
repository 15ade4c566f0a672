// What a reader could not read or reach. Each function returns a list of complaints.
(() => {
  const SMALLEST_TEXT = 11;
  const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]:not([tabindex='-1'])";
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
  const shown = (selector) => [...document.querySelectorAll(selector)].filter(isShown);
  const describe = (element) => `<${element.localName}> ${element.textContent.trim().slice(0, 50)}`;

  function* texts() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (node.data.trim() && isShown(node.parentElement) && !node.parentElement.closest("title, style")) yield node;
    }
  }

  function boxes(node, start = 0, end = node.length) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()];
  }

  // Only a program may scroll sideways, and a table of each against each, whose rows' names stay in place.
  function offScreen() {
    const isOutside = (box) => box.left < -1 || box.right > innerWidth + 1;
    const scrolls = (element) => element.closest(".heat td, .heat [scope=col], pre.code");
    return [
      ...(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []),
      ...[...texts()]
        .filter((node) => !scrolls(node.parentElement) && boxes(node).some(isOutside))
        .map((node) => `off screen: ${describe(node.parentElement)}`),
    ];
  }

  function looseFigures() {
    return shown("table.figures td:not([colspan])").flatMap((cell) => {
      if (!cell.textContent.trim()) return [];
      if (!cell.parentElement.querySelector("th[scope=row]")) return [`its row has no name: ${describe(cell)}`];
      const head = cell.closest("table").tHead;
      const isLabelled = (head && isShown(head)) || cell.dataset.label !== undefined;
      return isLabelled ? [] : [`no label says what it is: ${describe(cell)}`];
    });
  }

  function smallText() {
    return [...texts()].flatMap(({ parentElement: element }) => {
      const matrix = element.getScreenCTM?.();
      const size = parseFloat(getComputedStyle(element).fontSize) * (matrix ? Math.hypot(matrix.a, matrix.b) : 1);
      return size < SMALLEST_TEXT - 0.05 ? [`${size.toFixed(1)} px: ${describe(element)}`] : [];
    });
  }

  // A word of more letters than these may be wider than a phone.
  function brokenWords() {
    return [...texts()].flatMap((node) =>
      [...node.data.matchAll(/\b[A-Za-z0-9]{2,24}\b/g)]
        .filter((word) => boxes(node, word.index, word.index + word[0].length).filter((box) => box.width).length > 1)
        .map((word) => `broken across lines: ${word[0]}`),
    );
  }

  function brokenLinks() {
    return [
      ...[...document.images].filter((image) => !image.naturalWidth).map((image) => `no picture: ${image.alt}`),
      ...[...document.querySelectorAll("a[href^='#']")]
        .filter((link) => !document.getElementById(decodeURIComponent(link.hash.slice(1))))
        .map((link) => `leads nowhere: ${link.hash}`),
    ];
  }

  function mouseOnly() {
    return shown("body *:not(svg *)")
      .filter((element) => {
        const style = getComputedStyle(element);
        const overflows = element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight;
        const isControl = style.cursor === "pointer" || (/auto|scroll/.test(style.overflow) && overflows);
        return isControl && !element.closest(`${FOCUSABLE}, label`);
      })
      .map((element) => `only a mouse reaches it: ${describe(element)}`);
  }

  function badFocus() {
    const element = document.activeElement;
    if (element === document.body) return [];
    const bar = document.querySelector(".filters");
    const [box, cover] = [element, bar].map((each) => each.getBoundingClientRect());
    const isCovered = !bar.contains(element) && box.top < cover.bottom - 1 && box.bottom > cover.top + 1;
    const ringed = [element, ...(element.labels ?? [])];
    return [
      ...(isCovered && box.height < innerHeight / 2 ? [`under the filter bar: ${describe(element)}`] : []),
      ...(ringed.every((each) => getComputedStyle(each).outlineStyle === "none") ? [`no focus ring: ${describe(element)}`] : []),
    ];
  }

  window.checks = {
    layout: () => [offScreen, looseFigures, smallText, brokenWords, brokenLinks, mouseOnly].flatMap((check) => check()),
    focus: badFocus,
    controls: () => shown(FOCUSABLE).length,
  };
})();
