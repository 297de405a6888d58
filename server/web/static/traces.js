// A report's traces as plotly's. None uses its WebGL 2-D traces, which need
// eval.

import {colorOf, INK, literal} from './theme.js';

/** @typedef {import('./types.js').Trace} Trace */
/** @typedef {import('./types.js').Panel} Panel */
/** @typedef {import('./types.js').Numbers} Numbers */
/** @typedef {Record<string, any>} Plotted */

const EDGE_WEIGHTS = 5;
const MOST_PAINTED_CELLS = 2500;
const MOST_NODE_LABELS = 24;

/**
 * The least and the largest, or 0 and 1 if there are none.
 * @param {Numbers[]} lists
 */
export function extent(lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const number of list) {
      if (number === null) continue;
      low = Math.min(low, number);
      high = Math.max(high, number);
    }
  }
  return low <= high ? [low, high] : [0, 1];
}

/**
 * The members of plotly's trace that change from frame to frame.
 * @param {Trace} trace
 * @param {number} frame
 * @return {Plotted}
 */
export function atFrame(trace, frame) {
  const {x, y, values, motion} = trace;
  const block = motion === 'replaced' ? frame : 0;
  if (trace.kind === 'image') {
    const start = (/** @type {number} */ i) =>
        (block * y.length + i) * x.length;
    return {z: y.map((_, i) => values.slice(start(i), start(i + 1)))};
  }
  if (motion === 'growing') return {y: y.slice(0, frame + 1)};
  return {y: y.slice(block * x.length, (block + 1) * x.length)};
}

/**
 * Numbers as an axis takes them. Plotly would read a number of milliseconds in
 * the browser's time zone.
 * @param {import('./types.js').Axis} axis
 * @param {Numbers} numbers
 */
export function along(axis, numbers) {
  if (!axis.dates) return numbers;
  return numbers.map(
      (seconds) => seconds === null ?
          null :
          new Date(Math.round(1000 * seconds)).toISOString().slice(0, -1));
}

/** @param {Trace} trace */
function colorAxis(trace) {
  return trace.scale === 0 ? 'coloraxis' : `coloraxis${trace.scale + 1}`;
}

/**
 * @param {Trace} trace
 * @param {boolean} solid
 * @return {Plotted}
 */
function line(trace, solid) {
  const faint = trace.style === 'faint';
  const dash = {plain: 'solid', faint: 'solid', dashed: 'dash', dotted: 'dot'};
  return {
    mode: trace.kind === 'marked_line' ? 'lines+markers' : 'lines',
    opacity: faint ? 0.5 : 1,
    marker: {color: colorOf(trace.color), size: 6},
    line: {
      color: colorOf(trace.color),
      width: (faint ? 1 : 1.7) * (solid ? 2 : 1),
      dash: dash[trace.style],
      ...(trace.kind === 'steps' ? {shape: 'hv'} : {}),
    },
  };
}

/**
 * @param {Trace} trace
 * @param {boolean} solid
 * @param {number} count The points in its panel.
 * @return {Plotted}
 */
function points(trace, solid, count) {
  const size = count > 400 ? 4 : count > 60 ? 6 : 9;
  /** @type {Plotted} */
  const marker = {
    color: colorOf(trace.color),
    size: solid ? size / 2 : size,
    opacity: trace.style === 'faint' ? 0.5 : 0.85,
  };
  if (trace.sizes.length) {
    marker.size = trace.sizes.map((share) => 6 + 22 * Math.sqrt(share || 0));
  }
  if (trace.values.length) {
    Object.assign(marker, {color: trace.values, coloraxis: colorAxis(trace)});
    // Some colours of a scale are nearly white.
    marker.line = {color: INK, width: count > 400 ? 0.1 : 0.5};
  }
  /** @type {Plotted} */
  const plotted = {mode: 'markers', marker, text: trace.labels.map(literal)};
  if (trace.errors.length) {
    const bars =
        {array: trace.errors, color: '#616e7c', thickness: 1, width: 0};
    Object.assign(plotted, {error_x: bars, error_y: {...bars}});
  }
  return plotted;
}

/**
 * @param {Trace} trace
 * @param {boolean} solid
 * @param {boolean} labelled
 * @return {Plotted}
 */
function nodes(trace, solid, labelled) {
  const [least, most] = labelled && !solid ? [15, 22] : [5, 13];
  const color = colorOf(trace.color);
  const size = trace.x.map((_, i) => {
    const share = trace.sizes.length ? trace.sizes[i] || 0 : 0.5;
    return least + (most - least) * share;
  });
  return {
    mode: labelled ? 'markers+text' : 'markers',
    text: trace.labels.map(literal),
    textposition: solid ? 'top center' : 'middle center',
    textfont: {color: solid ? INK : 'white', size: solid ? 13 : 11},
    // Without sizes, it lies among points of its own colour.
    marker: trace.sizes.length ?
        {color, opacity: 1, size, line: {color: 'white', width: 1}} :
        {color: INK, opacity: 1, size, line: {color, width: 3}},
  };
}

/**
 * An arc that bends to its right, so that the way back is another, with an
 * arrowhead half way. Nulls lift the pen.
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} head The arrowhead's length.
 * @return {Numbers[]}
 */
function arrow([x, y], [toX, toY], head) {
  const [dx, dy] = [toX - x, toY - y];
  /** @param {number} t */
  const at = (t) => {
    const bend = 0.45 * t * (1 - t);
    return [x + t * dx + bend * dy, y + t * dy - bend * dx];
  };
  const arc = Array.from({length: 11}, (_, i) => at(i / 10));
  const tip = at(0.55);
  const back = Math.min(0.25, head / Math.hypot(dx, dy));
  /** @param {number} side */
  const barb = (side) =>
      [tip[0] - back * (dx + side * dy), tip[1] - back * (dy - side * dx)];
  return [...arc, [null, null], barb(0.45), tip, barb(-0.45), [null, null]];
}

/**
 * A line has one width, so there is a trace for each class of weights.
 * @param {Trace} trace
 * @param {boolean} solid
 * @return {Plotted[]}
 */
function edges(trace, solid) {
  const [low, high] = extent([trace.x]);
  const axes = solid ? [trace.x, trace.y, trace.z] : [trace.x, trace.y];
  /** @param {number} i */
  const end = (i) => axes.map((axis) => axis[i] || 0);
  /** @type {Numbers[][]} */
  const paths = Array.from({length: EDGE_WEIGHTS}, () => []);
  trace.sizes.forEach((size, i) => {
    const weight =
        Math.min(EDGE_WEIGHTS - 1, Math.floor((size || 0) * EDGE_WEIGHTS));
    const [from, to] = [end(2 * i), end(2 * i + 1)];
    paths[weight].push(
        ...(solid ? [from, to, [null, null, null]] :
                    arrow(from, to, (high - low) / 70)));
  });
  return paths.map((path, weight) => ({
                     mode: 'lines',
                     x: path.map((point) => point[0]),
                     y: path.map((point) => point[1]),
                     ...(solid ? {z: path.map((point) => point[2])} : {}),
                     hoverinfo: 'skip',
                     opacity: 0.4 + 0.15 * weight,
                     line: {
                       color: colorOf(trace.color),
                       width: (0.7 + 0.55 * weight) * (solid ? 2 : 1),
                     },
                   }));
}

/**
 * plotly.js draws nothing if it is asked for pixels on an uneven axis.
 * @param {Numbers} axis
 * @return {boolean}
 */
function isEven(axis) {
  const at = axis.map(Number);
  const step = (at[at.length - 1] - at[0]) / (at.length - 1);
  return at.slice(1).every(
      (value, i) => Math.abs(value - at[i] - step) < Math.abs(step) / 101);
}

/**
 * @param {Trace} trace
 * @param {Panel} panel
 * @return {Plotted[]}
 */
function styled(trace, panel) {
  const solid = trace.z.length > 0;
  const count = panel.traces.filter((other) => other.kind === trace.kind)
                    .reduce((sum, other) => sum + other.x.length, 0);
  switch (trace.kind) {
    case 'points':
      return [points(trace, solid, count)];
    case 'nodes':
      return [nodes(trace, solid, count <= MOST_NODE_LABELS)];
    case 'edges':
      return edges(trace, solid);
    case 'rings':
      return [{
        mode: 'markers',
        marker: {
          symbol: 'circle-open',
          size: 18,
          color: colorOf(trace.color),
          line: {width: 2},
        },
      }];
    case 'band_edge':
    case 'band':
      return [{
        mode: 'lines',
        line: {color: colorOf(trace.color), width: 0},
        fill: trace.kind === 'band' ? 'tonexty' : 'none',
        fillcolor: `${colorOf(trace.color)}33`,
      }];
    case 'bars':
      return [{type: 'bar', marker: {color: colorOf(trace.color)}}];
    case 'image':
      return [{
        type: 'heatmap',
        coloraxis: colorAxis(trace),
        // A pixel for each cell is far quicker. style.css keeps them sharp.
        zsmooth: trace.x.length * trace.y.length > MOST_PAINTED_CELLS &&
            isEven(trace.x) && isEven(trace.y) && 'fast',
        hoverongaps: false,
        hovertemplate: '%{x}, %{y}: %{z}<extra></extra>',
      }];
    default:
      return [line(trace, solid)];
  }
}

/**
 * @param {Trace} trace
 * @param {Panel} panel
 * @param {number} frame
 * @return {Plotted[]}
 */
export function plotTrace(trace, panel, frame) {
  const solid = trace.z.length > 0;
  return styled(trace, panel).map((style) => ({
                                    type: solid ? 'scatter3d' : 'scatter',
                                    name: literal(trace.name),
                                    legendgroup: trace.name,
                                    x: along(panel.x, trace.x),
                                    y: along(panel.y, trace.y),
                                    ...(solid ? {z: trace.z} : {}),
                                    ...atFrame(trace, frame),
                                    ...style,
                                  }));
}
