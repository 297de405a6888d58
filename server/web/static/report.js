// Draws a report, in a file of its own or in the server's page.

import {element} from './dom.js';
import {isSolid} from './grid.js';
import {Plot} from './plot.js';

/** @typedef {import('./types.js').View} View */

// Browsers allow a page about sixteen WebGL contexts.
const MOST_SOLID_PLOTS = 8;

/** @param {string[][]} rows */
function table([heading, ...rows]) {
  /** @type {(tag: 'th'|'td', cells: string[]) => HTMLElement} */
  const row = (tag, cells) =>
      element('tr', {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element(
      'div', {className: 'table'},
      element(
          'table', {}, element('thead', {}, row('th', heading)),
          element('tbody', {}, ...rows.map((cells) => row('td', cells)))));
}

/** @param {import('./types.js').Section} section */
function introduction(section) {
  const facts = section.facts.filter(([, value]) => value)
                    .map(
                        ([name, value]) => element(
                            'div', {}, element('dt', {}, name),
                            element('dd', {}, value)));
  const header = element(
      'header', {},
      element(
          'h2', {}, section.title, ' ', element('small', {}, section.subtitle)),
      element('dl', {}, ...facts),
      ...section.warnings.map(
          (text) => element('p', {className: 'warning'}, text)));
  if (section.notes.length) {
    const notes = section.notes.map((note) => element('li', {}, note));
    header.append(element(
        'details', {}, element('summary', {}, 'What the fit chose, and why'),
        element('ul', {}, ...notes)));
  }
  return header;
}

export class ReportView {
  /** @param {HTMLElement} node */
  constructor(node) {
    this.node = node;
    /** @type {Plot[]} */
    this.plots = [];
  }

  clear() {
    for (const plot of this.plots) plot.dispose();
    this.plots = [];
    this.node.replaceChildren();
  }

  /**
   * The node is aria-busy until the last figure is drawn.
   * @param {import('./types.js').Report} report
   */
  async show(report) {
    this.clear();
    const plots = this.plots;
    this.node.setAttribute('aria-busy', 'true');
    const sections = report.sections.map(
        (section) => element(
            'section', {}, introduction(section),
            element(
                'div', {className: 'views'},
                ...section.views.map((view) => this.card(view)))));
    if (sections.length > 2) {
      const links = sections.map(
          (section, i) => element(
              'button', {onclick: () => section.scrollIntoView()},
              report.sections[i].title));
      this.node.append(element('nav', {}, ...links));
    }
    this.node.append(...sections);
    let solids = 0;
    for (const plot of plots) {
      // The page stays alive in between, and may go on to another report.
      await new Promise((resume) => setTimeout(resume));
      if (plots !== this.plots) return;
      if (isSolid(plot.view.panels[0]) && ++solids > MOST_SOLID_PLOTS) {
        const button = element('button', {}, 'Draw in 3-D');
        button.onclick = () => plot.draw().then(() => button.remove());
        plot.node.append(button);
      } else {
        await plot.draw();
      }
    }
    this.node.setAttribute('aria-busy', 'false');
  }

  /** @param {View} view */
  card(view) {
    const card = element(
        'figure', {className: view.wide ? 'wide' : ''},
        element(
            'figcaption', {}, element('h3', {}, view.title),
            element('p', {}, view.caption)));
    if (view.table.length) card.append(table(view.table));
    if (view.panels.some((panel) => panel.traces.length)) {
      const plot = new Plot(view);
      this.plots.push(plot);
      card.append(plot.node);
    }
    return card;
  }
}
