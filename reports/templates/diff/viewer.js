// Zooms, moves and flips the three pictures of a viewer together. Places are shares of a picture's size.
for (const viewer of document.querySelectorAll(".viewer")) {
  const LEAST_PIXELS_IN_VIEW = 6;
  const CLICK_DISTANCE = 4;
  const views = [...viewer.querySelectorAll(".view")];
  const choice = viewer.querySelector("select");
  const current = () => views[choice.selectedIndex];
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  let [zoom, x, y] = [1, 0.5, 0.5];
  let drag = null;

  function mostZoom() {
    const { naturalWidth, naturalHeight } = current().querySelector("img");
    return 2 ** Math.max(Math.floor(Math.log2(Math.max(naturalWidth, naturalHeight) / LEAST_PIXELS_IN_VIEW)), 0);
  }

  function show(newZoom, newX = x, newY = y) {
    zoom = clamp(newZoom, 1, mostZoom());
    [x, y] = [newX, newY].map((place) => clamp(place, 0.5 / zoom, 1 - 0.5 / zoom));
    viewer.style.setProperty("--view", `scale(${zoom}) translate(${100 * (0.5 - x)}%, ${100 * (0.5 - y)}%)`);
    viewer.classList.toggle("zoomed", zoom > 1);
    viewer.querySelector("output").value = `${zoom}x`;
  }

  const move = (right, down) => show(zoom, x + right / zoom, y + down / zoom);
  const actions = {
    flip: () => viewer.querySelector("[value=flip]").setAttribute("aria-pressed", viewer.classList.toggle("flipped")),
    in: () => show(zoom * 2),
    out: () => show(zoom / 2),
    whole: () => show(1),
    worst: () => show(mostZoom() / 4, Number(current().dataset.x), Number(current().dataset.y)),
  };
  const keys = { f: actions.flip, F: actions.flip, "+": actions.in, "=": actions.in, "-": actions.out, 0: actions.whole };
  const arrows = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] };

  choice.addEventListener("change", () => {
    for (const view of views) view.hidden = view !== current();
    show(zoom);
  });
  for (const button of viewer.querySelectorAll(".tools button")) button.addEventListener("click", actions[button.value]);

  viewer.addEventListener("keydown", (event) => {
    if (event.target === choice || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in keys) keys[event.key]();
    else if (event.key in arrows && zoom > 1) move(...arrows[event.key]);
    else return;
    event.preventDefault();
  });

  for (const pane of viewer.querySelectorAll(".pane")) {
    pane.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      drag = { start: event, x, y, hasMoved: false };
      pane.setPointerCapture(event.pointerId);
    });
    pane.addEventListener("pointermove", (event) => {
      if (!drag) return;
      const [right, down] = [event.clientX - drag.start.clientX, event.clientY - drag.start.clientY];
      drag.hasMoved ||= Math.hypot(right, down) > CLICK_DISTANCE;
      show(zoom, drag.x - right / pane.clientWidth / zoom, drag.y - down / pane.clientHeight / zoom);
    });
    pane.addEventListener("pointerup", (event) => {
      if (drag && !drag.hasMoved) {
        const box = pane.querySelector("img").getBoundingClientRect();
        show(zoom < mostZoom() ? zoom * 2 : 1, (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
      }
      drag = null;
    });
    pane.addEventListener("pointercancel", () => (drag = null));
  }
}
