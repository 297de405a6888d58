// A report's JSON. server/report/view.h says what each member means.

/** @typedef {(number|null)[]} Numbers */

/**
 * @typedef {object} Trace
 * @property {'line'|'marked_line'|'steps'|'points'|'nodes'|'rings'|'bars'|
 *     'image'|'band_edge'|'band'|'edges'} kind
 * @property {string} name
 * @property {Numbers} x
 * @property {Numbers} y
 * @property {Numbers} z
 * @property {number} color
 * @property {'plain'|'faint'|'dashed'|'dotted'} style
 * @property {Numbers} values
 * @property {number} scale
 * @property {Numbers} sizes
 * @property {Numbers} errors
 * @property {string[]} labels
 * @property {'still'|'replaced'|'growing'} motion
 */

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {boolean} log
 * @property {string[]} labels
 * @property {boolean} reversed
 * @property {boolean} dates
 */

/**
 * @typedef {object} Panel
 * @property {string} title
 * @property {Axis} x
 * @property {Axis} y
 * @property {Axis} z
 * @property {Trace[]} traces
 * @property {boolean} equal
 */

/**
 * @typedef {object} ColorScale
 * @property {string} title
 * @property {number} low
 * @property {number} high
 * @property {boolean} diverging
 */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string} caption
 * @property {Panel[]} panels
 * @property {ColorScale[]} scales
 * @property {number} columns
 * @property {boolean} wide
 * @property {string[]} frames
 * @property {string[][]} table
 */

/**
 * @typedef {object} Section
 * @property {string} title
 * @property {string} subtitle
 * @property {[string, string][]} facts
 * @property {string[]} notes
 * @property {string[]} warnings
 * @property {View[]} views
 */

/** @typedef {{title: string, sections: Section[]}} Report */

export {};
