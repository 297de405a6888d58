// A view's panels as one plotly figure.

import {arrange, isImage, isSolid} from './grid.js';
import {BLANK, colorScale, FONT, GREY, INK, literal, RULE} from './theme.js';
import {along, extent, plotTrace} from './traces.js';

/** @typedef {import('./types.js').View} View */
/** @typedef {import('./types.js').Panel} Panel */
/** @typedef {import('./types.js').Trace} Trace */
/** @typedef {import('./traces.js').Plotted} Plotted */

const SHORT_NUMBERS = {
  exponentformat: 'e',
  minexponent: 5
};

/**
 * Plotly numbers its axes "x", "x2", "x3".
 * @param {string} name
 * @param {number} i
 */
function nth(name, i) {
  return i === 0 ? name : `${name}${i + 1}`;
}

/**
 * Ticks that plotly would place badly: names, counts and narrow log ranges.
 * @param {Panel} panel
 * @param {'x'|'y'} side
 * @param {number} pixels
 * @return {Plotted}
 */
function ticks(panel, side, pixels) {
  const {dates, labels, log} = panel[side];
  if (dates) return {type: 'date', nticks: Math.ceil(pixels / 90) + 1};
  if (labels.length) {
    const words = labels.some((label) => label.length > 3);
    const step = words ? 1 : Math.ceil(labels.length * 30 / pixels);
    const tickvals = labels.map((_, i) => i).filter((i) => i % step === 0);
    const short = (/** @type {string} */ label) =>
        label.length > 12 ? `${label.slice(0, 6)}…${label.slice(-5)}` : label;
    return {tickvals, ticktext: tickvals.map((i) => literal(short(labels[i])))};
  }
  const lists = panel.traces.map((trace) => trace[side]);
  if (log) {
    const [low, high] =
        extent(lists.map((list) => list.filter((value) => Number(value) > 0)));
    if (high / low > 300) return {dtick: Math.ceil(Math.log10(high / low) / 8)};
    const decades =
        [0, 1, 2, 3].map((i) => Math.pow(10, Math.floor(Math.log10(low)) + i));
    const steps = high / low > 8 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 6, 8];
    if (high / low < 2) return {};
    const tickvals = decades.flatMap((ten) => steps.map((step) => step * ten));
    return {tickvals, tickformat: '.2~g'};
  }
  const [low, high] = extent(lists);
  const whole = lists.every((list) => list.every(Number.isInteger));
  return whole && high - low < 8 ? {dtick: 1} :
                                   {nticks: Math.ceil(pixels / 55) + 2};
}

/**
 * @param {Panel} panel
 * @param {'x'|'y'} side
 * @param {number} pixels
 * @param {boolean} labelled
 * @return {Plotted}
 */
function flatAxis(panel, side, pixels, labelled) {
  const axis = panel[side];
  const image = isImage(panel);
  /** @type {Plotted} */
  const plotted = {
    type: axis.log ? 'log' : 'linear',
    visible: axis.title !== '' || axis.labels.length > 0,
    title: {text: labelled ? literal(axis.title) : '', standoff: 6},
    showticklabels: labelled,
    ticks: labelled ? 'outside' : '',
    ticklen: 4,
    tickcolor: GREY,
    tickfont: {size: 11},
    showline: true,
    mirror: image,
    linecolor: GREY,
    showgrid: !image,
    gridcolor: RULE,
    zeroline: false,
    ...(axis.log ? {exponentformat: 'power'} : SHORT_NUMBERS),
    autorange: axis.reversed ? 'reversed' : true,
    ...ticks(panel, side, pixels),
  };
  if (!image && panel.traces.some((trace) => trace.motion !== 'still')) {
    // The axes hold still while the lines move.
    const [low, high] = extent(panel.traces.map((trace) => trace[side]));
    const margin = side === 'y' ? 0.05 * (high - low) : 0;
    plotted.autorange = false;
    plotted.range = along(axis, [low - margin, high + margin]);
  }
  return plotted;
}

/** @param {Panel} panel */
function scene(panel) {
  /** @param {'x'|'y'|'z'} side */
  const axis = (side) => ({
    title: {text: literal(panel[side].title), font: {size: 12}},
    tickfont: {size: 10},
    nticks: 6,
    gridcolor: '#d9dee4',
    zeroline: false,
    showspikes: false,
    ...SHORT_NUMBERS,
  });
  return {
    xaxis: axis('x'),
    yaxis: axis('y'),
    zaxis: axis('z'),
    aspectmode: 'cube',
    camera: {eye: {x: 1.25, y: -1.5, z: 0.85}, center: {x: 0, y: 0, z: -0.18}},
  };
}

/**
 * @param {View} view
 * @param {import('./grid.js').Grid} grid
 * @param {number} width
 * @param {Plotted} layout
 */
function addColorBars(view, grid, width, layout) {
  view.scales.forEach((scale, i) => {
    const {left, top, length} = grid.bars[i];
    layout[nth('coloraxis', i)] = {
      cmin: scale.low,
      cmax: scale.high,
      colorscale: colorScale(scale.diverging),
      colorbar: {
        title: {text: literal(scale.title), side: 'right'},
        x: left / width,
        y: 1 - top / grid.height,
        xanchor: 'left',
        yanchor: 'top',
        xpad: 6,
        ypad: 0,
        lenmode: 'pixels',
        len: length,
        thickness: 11,
        outlinewidth: 0,
        tickfont: {size: 11},
        nticks: Math.ceil(length / 45) + 2,
        ...SHORT_NUMBERS,
      },
    };
  });
}

/**
 * @param {import('./grid.js').Cell} cell
 * @param {number} i
 * @param {Plotted} layout
 */
function addAxes(cell, i, layout) {
  const {panel} = cell;
  const x = [cell.left, cell.left + cell.width].map((at) => at / layout.width);
  const y = [cell.top + cell.height, cell.top].map(
      (at) => Math.max(0, 1 - at / layout.height));
  if (isSolid(panel)) {
    layout.scene = {...scene(panel), domain: {x, y}};
    return;
  }
  const across = flatAxis(panel, 'x', cell.width, cell.labelsX);
  const up = flatAxis(panel, 'y', 1.3 * cell.height, cell.labelsY);
  // Zooming one panel zooms them all.
  if (i > 0 && !panel.equal) across.matches = 'x';
  if (i > 0 && isImage(panel)) [across.matches, up.matches] = ['x', 'y'];
  if (panel.equal && !isImage(panel)) up.scaleanchor = nth('x', i);
  layout[nth('xaxis', i)] = {...across, domain: x, anchor: nth('y', i)};
  layout[nth('yaxis', i)] = {...up, domain: y, anchor: nth('x', i)};
  if (isImage(panel)) {
    layout.plot_bgcolor = panel.y.labels.length ? RULE : BLANK;
  }
  if (!panel.title) return;
  layout.annotations.push({
    text: literal(panel.title),
    xref: 'paper',
    yref: 'paper',
    x: (x[0] + x[1]) / 2,
    y: y[1],
    xanchor: 'center',
    yanchor: 'bottom',
    showarrow: false,
  });
}

/**
 * Where a legend with these entries goes, in pixels: beside the buttons if it
 * is short, and otherwise below them, where plotly wraps it at the full width.
 * @param {Set<string>} names
 * @param {number} width
 */
function placeLegend(names, width) {
  const widths = [...names].map((name) => 52 + 6.5 * name.length);
  const length = widths.reduce((sum, one) => sum + one, 0);
  if (length < width - 120) return {left: 60, top: 0, bottom: 30};
  const inARow = Math.max(1, Math.floor(width / Math.max(...widths)));
  const rows = length < width ? 1 : Math.ceil(names.size / inARow);
  return {left: 0, top: 22, bottom: 30 + 22 * rows};
}

/**
 * @param {View} view
 * @param {number} width
 * @param {number} frame
 * @return {{data: Plotted[], layout: Plotted, sources: Trace[]}} `sources`
 *     has the trace that each of `data` was made from.
 */
export function figure(view, width, frame) {
  const unlisted = new Set(
      view.panels.flatMap((panel) => panel.traces.map((trace) => trace.name)));
  unlisted.delete('');
  const legend = placeLegend(unlisted, width);
  const grid = arrange(view, width, legend.bottom);
  /** @type {Plotted} */
  const layout = {
    width,
    height: grid.height,
    margin: {l: 0, r: 0, t: 0, b: 0, autoexpand: false},
    font: {family: FONT, size: 12, color: INK},
    hovermode: 'closest',
    hoverlabel: {namelength: 40},
    showlegend: unlisted.size > 0,
    legend: {
      orientation: 'h',
      x: legend.left / width,
      y: 1 - legend.top / grid.height,
      yanchor: 'top',
    },
    annotations: [],
    uirevision: 'kept',
  };
  addColorBars(view, grid, width, layout);
  /** @type {Plotted[]} */
  const data = [];
  /** @type {Trace[]} */
  const sources = [];
  grid.cells.forEach((cell, i) => {
    addAxes(cell, i, layout);
    const place =
        isSolid(cell.panel) ? {} : {xaxis: nth('x', i), yaxis: nth('y', i)};
    for (const trace of cell.panel.traces) {
      for (const plotted of plotTrace(trace, cell.panel, frame)) {
        const showlegend = unlisted.delete(trace.name);
        data.push({...plotted, ...place, showlegend});
        sources.push(trace);
      }
    }
  });
  return {data, layout, sources};
}
