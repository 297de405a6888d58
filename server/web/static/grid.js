// Where the panels and colour bars of a view go, in pixels from its top left.

import {extent} from './traces.js';

/** @typedef {import('./types.js').View} View */
/** @typedef {import('./types.js').Panel} Panel */

/**
 * @typedef {object} Cell
 * @property {Panel} panel
 * @property {number} left
 * @property {number} top
 * @property {number} width
 * @property {number} height
 * @property {boolean} labelsX Whether it has numbers and a title on that axis.
 * @property {boolean} labelsY
 */

/**
 * @typedef {object} Grid
 * @property {Cell[]} cells
 * @property {{left: number, top: number, length: number}[]} bars
 * @property {number} height
 */

const NARROWEST_PANEL = 190;
const Y_LABELS = 66;
const X_LABELS = 48;
const TITLE = 24;
const GAP = 18;
const LONGEST_BAR = 370;
const COLOR_BAR = 96;

/** @param {Panel} panel */
export function isImage(panel) {
  return panel.traces.some((trace) => trace.kind === 'image');
}

/** @param {Panel} panel */
export function isSolid(panel) {
  return panel.z.title !== '';
}

/**
 * A panel's size, where it may be `width` wide.
 * @param {Panel} panel
 * @param {number} width
 * @param {number} count The panels in the view.
 * @param {number} columns
 */
function sizeOf(panel, width, count, columns) {
  const tallest = count === 1 ? 370 : 300;
  if (isImage(panel) && panel.equal) {
    const [across, up] = [panel.traces[0].x, panel.traces[0].y].map((axis) => {
      const [low, high] = extent([axis]);
      return (high - low || 1) * axis.length / Math.max(1, axis.length - 1);
    });
    const height = Math.min(tallest, width * up / across);
    return {width: height * across / up, height};
  }
  if (count === 1) return {width, height: Math.min(tallest, 0.8 * width)};
  const strips = columns < 3 && width > 400 && !isImage(panel);
  return {width, height: strips ? 125 : Math.min(tallest, 0.8 * width)};
}

/**
 * Each bar stands beside the rows that use it, or if two share a row, they
 * share the height.
 * @param {View} view
 * @param {Cell[]} cells
 * @param {number} left
 */
function placeBars(view, cells, left) {
  /** @param {Cell[]} some */
  const span = (some) =>
      extent(some.map((cell) => [cell.top, cell.top + cell.height]));
  let spans = view.scales.map(
      (_, i) => span(cells.filter(
          (cell) => cell.panel.traces.some((trace) => trace.scale === i))));
  if (spans.some(([top], i) => i > 0 && top < spans[i - 1][1])) {
    const [top, bottom] = span(cells);
    const each = (bottom - top + GAP) / spans.length;
    spans = spans.map((_, i) => [top + i * each, top + (i + 1) * each - GAP]);
  }
  return spans.map(([top, bottom]) => {
    const length = Math.min(LONGEST_BAR, bottom - top);
    return {left, top: (top + bottom - length) / 2, length};
  });
}

/**
 * @param {View} view
 * @param {number} width
 * @param {number} top The room that the legend takes.
 * @return {Grid}
 */
export function arrange(view, width, top) {
  const drawn = view.panels.filter((panel) => panel.traces.length);
  if (isSolid(drawn[0])) {
    const cell = {left: 0, top, width, height: 370 + X_LABELS};
    const cells = [{...cell, panel: drawn[0], labelsX: true, labelsY: true}];
    return {cells, bars: [], height: top + cell.height};
  }
  // Pictures of the same plane need its axes only once.
  const shareY = drawn.every((panel) => isImage(panel) || panel.equal);
  const between = shareY ? GAP : Y_LABELS + GAP / 2;
  const room = width - Y_LABELS - (view.scales.length ? COLOR_BAR : GAP);
  const fitting = Math.floor((room + between) / (NARROWEST_PANEL + between));
  // Five panels in rows of four would leave one alone.
  const five =
      view.panels.length === 5 && isImage(drawn[0]) && view.columns === 4;
  const wanted =
      five ? (fitting < 5 ? 3 : 5) : Math.min(view.columns, view.panels.length);
  const columns = Math.max(1, Math.min(wanted, fitting));
  const panels = columns === wanted ? view.panels : drawn;
  const size = sizeOf(
      drawn[0], (room - between * (columns - 1)) / columns, drawn.length,
      columns);
  const used = columns * (size.width + between) - between;
  const left = Y_LABELS + (room - used) / 2;
  const title = drawn.some((panel) => panel.title) ? TITLE : 4;
  const pitch = title + size.height + GAP;

  /** @param {number} i */
  const isEmpty = (i) => i >= panels.length || !panels[i].traces.length;
  const cells =
      panels
          .map((panel, i) => ({
                 panel,
                 ...size,
                 left: left + (i % columns) * (size.width + between),
                 top: top + title + Math.floor(i / columns) * pitch,
                 labelsX: isEmpty(i + columns),
                 labelsY: !shareY || i % columns === 0 || isEmpty(i - 1),
               }))
          .filter((cell) => cell.panel.traces.length);
  const bottom = cells[cells.length - 1].top + size.height + X_LABELS;
  return {cells, bars: placeBars(view, cells, left + used + 6), height: bottom};
}
