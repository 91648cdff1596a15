// Zooming and moving the chart by mouse, touch and keyboard. `point(index)` shows a period's figures.

const KEY_ZOOM = 1.5;
const WHEEL_ZOOM_PER_PX = 0.004;
const TAP_SLACK_PX = 6;

/** Dragging to zoom is uPlot's own. A plain wheel is left to scroll the page. */
export function bindMouse(plot, viewport, reset) {
  plot.over.addEventListener("dblclick", reset);
  const onWheel = (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) {
      viewport.zoom(Math.exp(event.deltaY * WHEEL_ZOOM_PER_PX), periodAt(plot, event.clientX));
    } else if (sideways) {
      viewport.pan(((event.deltaX || event.deltaY) / plot.over.clientWidth) * viewport.span);
    } else return;
    event.preventDefault();
  };
  plot.over.addEventListener("wheel", onWheel, { passive: false });
}

/** A tap points, one finger moves the chart, and two zoom it. */
export function bindTouch(plot, viewport, point) {
  const fingers = new Map();
  const listen = (type, act) =>
    plot.over.addEventListener(type, (event) => event.pointerType === "touch" && act(event));
  listen("pointerdown", (event) => {
    event.preventDefault(); // Otherwise the browser follows up with mouse events.
    fingers.set(event.pointerId, { x: event.clientX, moved: false });
  });
  listen("pointermove", (event) => {
    const finger = fingers.get(event.pointerId);
    if (!finger || (!finger.moved && Math.abs(event.clientX - finger.x) < TAP_SLACK_PX)) return;
    const other = [...fingers.values()].find((one) => one !== finger);
    if (other) {
      const apart = (x) => Math.max(Math.abs(x - other.x), TAP_SLACK_PX);
      viewport.zoom(apart(finger.x) / apart(event.clientX), periodAt(plot, other.x));
      other.moved = true;
    } else {
      viewport.pan(((finger.x - event.clientX) / plot.over.clientWidth) * viewport.span);
    }
    Object.assign(finger, { x: event.clientX, moved: true });
    point(null);
  });
  listen("pointerup", (event) => {
    if (fingers.get(event.pointerId)?.moved === false) point(Math.round(periodAt(plot, event.clientX)));
    fingers.delete(event.pointerId);
  });
  listen("pointercancel", (event) => fingers.delete(event.pointerId));
}

/** `pointed()` is the period that the keys start from. */
export function bindKeys(element, viewport, { point, pointed, reset }) {
  const page = () => Math.round(viewport.span / 2);
  const zoom = (factor) => {
    const about = pointed();
    viewport.zoom(factor, about);
    point(about);
  };
  const actions = {
    ArrowLeft: () => point(pointed() - 1),
    ArrowRight: () => point(pointed() + 1),
    PageUp: () => point(pointed() - page()),
    PageDown: () => point(pointed() + page()),
    Home: () => point(-Infinity),
    End: () => point(Infinity),
    Escape: () => point(null),
    "+": () => zoom(1 / KEY_ZOOM),
    "=": () => zoom(1 / KEY_ZOOM),
    "-": () => zoom(KEY_ZOOM),
    0: reset,
  };
  element.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
  element.addEventListener("blur", () => point(null));
}

function periodAt(plot, clientX) {
  return plot.posToVal(clientX - plot.over.getBoundingClientRect().left, "x");
}
