// uPlot, set up to draw readings, forecasts and both ranges.

import { fixed } from "../numbers.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";
import { valueRange } from "./columns.js";
import { drawGround, drawMarks } from "./marks.js";
import { timeTicks } from "./ticks.js";

const COLOURS = ["ink", "muted", "grid", "surface", "accent", "bad", "warn", "future", "band", "past-band"];
const DIGIT_PX = 7.5;
const ROOM_FOR_DOTS_PX = 9;

/** `shown()` gives the facts and columns of the moment. `pointed(index)` and `selected(min, max)` report the mouse. */
export function createPlot(holder, { shown, pointed, selected }) {
  const colours = {};
  const readColours = () => {
    const style = getComputedStyle(holder);
    for (const name of COLOURS) colours[name] = style.getPropertyValue(`--${name}`).trim();
    colours.font = `12px ${style.fontFamily}`;
  };
  readColours();
  const ticksOf = (plot) =>
    timeTicks(plot.scales.x.min, plot.scales.x.max, plot.bbox.width / uPlot.pxRatio, shown().facts.period);
  const axis = { font: colours.font, stroke: () => colours.muted, ticks: { show: false } };
  const edge = { stroke: "transparent", width: 0, points: { show: false } };
  const curve = (colour, width) => ({
    stroke: () => colours[colour],
    width,
    points: { size: 5, width: 0, fill: () => colours[colour], space: ROOM_FOR_DOTS_PX },
  });
  const fill = (plot) => pastThenFuture(plot, shown().facts.current, colours["past-band"], colours.band);
  const options = {
    width: holder.clientWidth,
    height: holder.clientHeight,
    padding: [22, 14, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false, dist: 8 },
      bind: { dblclick: () => null },
    },
    scales: {
      x: { time: false },
      y: { range: (_, low, high) => valueRange(low, high, shown().facts.limits) },
    },
    axes: [
      {
        ...axis,
        size: 30,
        grid: { show: false },
        splits: (plot) => [...ticksOf(plot).keys()],
        values: (plot) => [...ticksOf(plot).values()],
      },
      {
        ...axis,
        grid: { stroke: () => colours.grid, width: 1 },
        space: 44,
        values: (_plot, splits, _axis, _space, step) => splits.map((value) => fixed(value, decimalsOf(step))),
        size: (_, labels) => 14 + DIGIT_PX * Math.max(2, ...(labels ?? []).map((label) => label.length)),
      },
    ],
    series: [{}, edge, edge, edge, edge, curve("accent", 2), curve("ink", 1.5)].map((line) => ({ ...line })),
    bands: [
      { series: [1, 2], fill },
      { series: [3, 4], fill },
    ],
    hooks: {
      drawClear: [readColours, (plot) => drawGround(plot, shown().facts, colours)],
      draw: [(plot) => drawMarks(plot, shown().facts, shown().columns, colours)],
      setCursor: [({ cursor }) => pointed(cursor.idx == null ? null : shown().columns.first + cursor.idx)],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width > 0) selected(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
          plot.setSelect({ width: 0, height: 0 }, false);
        },
      ],
    },
  };
  return new uPlot(options, shown().columns.data, holder);
}

function decimalsOf(step) {
  let decimals = 0;
  while (decimals < 12 && Math.abs(Number(step.toFixed(decimals)) - step) > step / 1000) decimals++;
  return decimals;
}

/** A fill that changes colour where the period in progress begins. */
function pastThenFuture(plot, current, past, future) {
  const x = plot.valToPos(current - 0.5, "x", true);
  if (!Number.isFinite(x)) return future;
  const fill = plot.ctx.createLinearGradient(x - 0.5, 0, x + 0.5, 0);
  fill.addColorStop(0, past);
  fill.addColorStop(1, future);
  return fill;
}
