// The main part of the page: the chosen models, their scores and forecasts.

import {call, send} from './app_api.js';
import {input, parametersOf, select, tell} from './app_forms.js';
import {byId, element} from './dom.js';
import {ReportView} from './report.js';

const ROUTE = 'v1/models:report';

export class Viewer {
  constructor() {
    /** @type {string[]} */
    this.models = [];
    // What the report on the page was asked with.
    this.shown = {};
    this.report = new ReportView(byId('report', HTMLElement));
    this.animation = new ReportView(byId('animation', HTMLElement));
    // The latest request of each kind. It aborts the one before.
    this.running = {
      report: new AbortController(),
      forecast: new AbortController(),
      save: new AbortController(),
    };
    this.form = byId('run', HTMLFormElement);
    this.form.onsubmit = (event) => {
      event.preventDefault();
      const action = event.submitter ? event.submitter.id : 'score';
      if (action === 'save') {
        this.run('save', 'Writing…', (signal) => this.save(signal));
      } else if (action === 'forecast') {
        const row =
            input('run-row').value ? input('run-row').valueAsNumber : -1;
        this.run(
            'forecast', 'Forecasting…',
            (signal) => this.animate({forecast_row: row}, signal));
      } else if (action === 'estimate') {
        const sensors = input('run-sensors').valueAsNumber || 1;
        this.run(
            'forecast', 'Estimating…',
            (signal) => this.animate({sensors}, signal));
      } else {
        this.run(
            'report', 'Scoring…', (signal) => this.draw(this.onData(), signal));
      }
    };
  }

  /** @param {string[]} models Each as NAME@VERSION. */
  choose(models) {
    for (const request of Object.values(this.running)) request.abort();
    this.models = models;
    this.shown = {models};
    this.report.clear();
    this.animation.clear();
    this.form.hidden = !models.length;
    byId('welcome', HTMLElement).hidden = models.length > 0;
    if (models.length)
      this.run('report', 'Drawing…', (stop) => this.draw({models}, stop));
  }

  /**
   * @param {'report'|'forecast'|'save'} kind
   * @param {string} doing
   * @param {(signal: AbortSignal) => Promise<void>} act
   */
  async run(kind, doing, act) {
    this.running[kind].abort();
    this.running[kind] = new AbortController();
    const {signal} = this.running[kind];
    tell(this.form, doing);
    const outcome = await (async () => act(signal))().catch((error) => error);
    if (!signal.aborted) tell(this.form, outcome || '');
  }

  onData() {
    const dataset = select('run-dataset').value;
    if (!dataset) throw new Error('Upload a data set to run the model on.');
    /** @param {string} id */
    const number = (id) =>
        input(id).value ? input(id).valueAsNumber : undefined;
    return {
      models: this.models,
      datasets: [dataset],
      selection: {rows: input('run-rows').value.trim()},
      steps: number('run-steps'),
      parameters:
          parametersOf('run-parameter')
              .flatMap(
                  ({name, values}) => values.map((value) => ({name, value}))),
    };
  }

  /**
   * @param {object} request
   * @param {AbortSignal} signal
   */
  async draw(request, signal) {
    this.running.forecast.abort();
    this.animation.clear();
    const report = await call(ROUTE, {...request, format: 'json'}, signal);
    this.shown = request;
    await this.report.show(report);
  }

  /**
   * @param {object} what The fields that make the report an animation.
   * @param {AbortSignal} signal
   */
  async animate(what, signal) {
    const request = {...this.onData(), ...what, format: 'json'};
    await this.animation.show(await call(ROUTE, request, signal));
    for (const plot of this.animation.plots) {
      if (plot.view.frames.length) plot.play(true);
    }
  }

  /** @param {AbortSignal} signal */
  async save(signal) {
    const body = JSON.stringify(this.shown);
    const page = await send(ROUTE, {method: 'POST', body, signal});
    const href = URL.createObjectURL(new Blob([page], {type: 'text/html'}));
    element('a', {href, download: `${this.models[0]}.html`}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
}
