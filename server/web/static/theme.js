// Colours and text. All of the colours suit colour-blind readers.

export const INK = '#1f2933';
export const GREY = '#9aa5b1';
export const RULE = '#e9edf1';
// What shows through an image where it has no value.
export const BLANK = '#b9c0c8';
export const FONT =
    'system-ui, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif';

// Okabe and Ito's, and then some of Paul Tol's.
const PALETTE = [
  '#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#332288',
  '#999933', '#882255', '#44aa99'
];

// ColorBrewer's red and blue, which is white at zero.
const DIVERGING = [
  '#053061', '#2166ac', '#4393c3', '#92c5de', '#d1e5f0', '#f7f7f7', '#fddbc7',
  '#f4a582', '#d6604d', '#b2182b', '#67001f'
];

/** @param {number} index A trace's `color`. */
export function colorOf(index) {
  if (index < 0) return index === -1 ? INK : GREY;
  return PALETTE[index % PALETTE.length];
}

/** @param {boolean} diverging */
export function colorScale(diverging) {
  if (!diverging) return 'Viridis';
  return DIVERGING.map((color, i) => [i / (DIVERGING.length - 1), color]);
}

/**
 * Text as plotly shows it unchanged. It would act on tags and on %{templates}.
 * @param {string} text
 */
export function literal(text) {
  return text.replace(/[<>&{$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}
