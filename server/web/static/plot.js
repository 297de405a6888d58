// A figure in the page: it follows its width, and plays if it has frames.

import {element} from './dom.js';
import {figure} from './figure.js';
import {atFrame} from './traces.js';

/** @typedef {import('./types.js').View} View */

const Plotly = /** @type {any} */ (window).Plotly;

const PLAY_SECONDS = 8;
const FEWEST_FRAMES_A_SECOND = 8;

export class Plot {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.frame = 0;
    this.width = 0;
    this.playing = false;
    /** @type {import('./types.js').Trace[]} */
    this.sources = [];
    this.canvas = element('div', {className: 'plot'});
    this.canvas.setAttribute('role', 'img');
    this.canvas.setAttribute('aria-label', view.title);
    this.button = element('button', {onclick: () => this.play(!this.playing)});
    this.slider = element('input', {
      type: 'range',
      max: String(view.frames.length - 1),
      value: '0',
      title: 'Time',
      oninput: () => {
        this.play(false);
        this.show(this.slider.valueAsNumber);
      },
    });
    this.time = element('output');
    this.node = element('div', {}, this.canvas);
    this.watcher = new ResizeObserver(() => {
      requestAnimationFrame(() => this.width && this.draw());
    });
    if (view.frames.length) {
      this.node.append(element(
          'div', {className: 'player'}, this.button, this.slider, this.time));
      this.play(false);
      // The first frame is only the start.
      this.setFrame(view.frames.length - 1);
    }
  }

  /** Draws it, unless it is drawn at this width. */
  async draw() {
    const width = this.node.clientWidth;
    if (width === 0 || width === this.width) return;
    this.width = width;
    const {data, layout, sources} = figure(this.view, width, this.frame);
    this.sources = sources;
    const solid = layout.scene !== undefined;
    await Plotly.react(this.canvas, data, layout, {
      displaylogo: false,
      scrollZoom: false,
      modeBarButtons:
          [['toImage', solid ? 'resetCameraDefault3d' : 'resetScale2d']],
      toImageButtonOptions: {
        format: solid ? 'png' : 'svg',
        filename: this.view.title,
      },
    });
    this.watcher.observe(this.node);
  }

  /** Frees what the browser holds for it, such as a WebGL context. */
  dispose() {
    this.playing = false;
    this.width = 0;
    this.watcher.disconnect();
    Plotly.purge(this.canvas);
  }

  /** @param {number} frame */
  setFrame(frame) {
    this.frame = frame;
    this.slider.valueAsNumber = frame;
    this.time.value = this.view.frames[frame];
  }

  /** @param {number} frame */
  async show(frame) {
    this.setFrame(frame);
    const moving =
        this.sources.flatMap((trace, i) => trace.motion === 'still' ? [] : [i]);
    if (!moving.length) return;
    const changes = moving.map((i) => atFrame(this.sources[i], frame));
    const [key] = Object.keys(changes[0]);
    await Plotly.restyle(
        this.canvas, {[key]: changes.map((change) => change[key])}, moving);
  }

  /** @param {boolean} playing */
  async play(playing) {
    this.playing = playing;
    this.button.textContent = playing ? 'Pause' : 'Play';
    const last = this.view.frames.length - 1;
    const first = this.frame === last ? 0 : this.frame;
    const rate = Math.max(FEWEST_FRAMES_A_SECOND, last / PLAY_SECONDS);
    const start = performance.now();
    this.started = start;
    while (this.playing && this.started === start) {
      // By the clock, so that a slow machine skips frames.
      const due = first + Math.floor(rate * (performance.now() - start) / 1000);
      if (due !== this.frame) await this.show(Math.min(due, last));
      if (due >= last) this.play(false);
      await new Promise(requestAnimationFrame);
    }
  }
}
