// The forms that upload data and start fits.

import {call, send} from './app_api.js';
import {byId, element} from './dom.js';

/** @param {string} id */
export const input = (id) => byId(id, HTMLInputElement);
/** @param {string} id */
export const select = (id) => byId(id, HTMLSelectElement);

/**
 * Writes in the line at the foot of a form.
 * @param {HTMLFormElement} form
 * @param {string|Error} message
 */
export function tell(form, message) {
  const line = /** @type {HTMLElement} */ (form.querySelector('.message'));
  line.classList.toggle('error', message instanceof Error);
  line.textContent = message instanceof Error ? message.message : message;
}

/**
 * While `act` runs, the form takes no second request.
 * @param {string} id
 * @param {(form: HTMLFormElement) => Promise<void>} act
 */
export function onSubmit(id, act) {
  const form = byId(id, HTMLFormElement);
  const button =
      /** @type {HTMLButtonElement} */ (form.querySelector('button'));
  form.onsubmit = async (event) => {
    event.preventDefault();
    tell(form, '');
    button.disabled = true;
    await act(form).catch((error) => tell(form, error));
    button.disabled = false;
  };
}

/** @param {(name: string) => Promise<void>} onAdded */
export function setUpUpload(onAdded) {
  const file = () => Array.from(input('upload-file').files || [])[0];
  input('upload-file').onchange = () => {
    if (!file()) return;
    const stem = file().name.replace(/\.[^.]*$/, '').replace(/[^\w.-]+/g, '_');
    input('upload-name').value =
        stem.replace(/^(?![A-Za-z])/, 'data_').slice(0, 64);
  };
  onSubmit('upload', async (form) => {
    const name = input('upload-name').value.trim();
    const query = new URLSearchParams();
    new FormData(form).forEach((value, key) => {
      if (value) query.set(key, String(value).trim());
    });
    const bar = byId('upload-progress', HTMLProgressElement);
    bar.hidden = false;
    const reply =
        await send(`v1/datasets/${encodeURIComponent(name)}?${query}`, {
          method: 'PUT',
          body: file(),
          onUpload: (share) => bar.value = share,
        }).finally(() => bar.hidden = true);
    const {snapshots, warnings} = JSON.parse(reply);
    form.reset();
    await onAdded(name);
    tell(
        form,
        [`Added ${name}: ${snapshots} snapshots.`, ...warnings].join('\n'));
  });
}

/**
 * Each family's options, from the API's own description. So a new family or
 * option needs no edit here.
 * @return {Promise<Map<string, [string, any][]>>}
 */
async function readFamilies() {
  const api = await call('openapi.json');
  /** @param {any} schema */
  const resolve = (schema) => {
    const link = (schema.allOf ? schema.allOf[0] : schema).$ref;
    return link ? api.components.schemas[link.split('/').pop()] : schema;
  };
  const fit = api.paths['/v1/models/{name}:fit'].post.requestBody;
  const fields = resolve(fit.content['application/json'].schema).properties;
  /** @param {any} schema */
  const isPlain =
      (schema) => ['string', 'integer', 'number', 'boolean'].includes(
          (schema.items || schema).type);
  const families = new Map();
  for (const [name, schema] of Object.entries(fields)) {
    const options = resolve(schema).properties;
    if (!options || name === 'selection') continue;
    families.set(
        name, Object.entries(options).filter(([, option]) => isPlain(option)));
  }
  return families;
}

/** @param {[string, any]} option */
function optionField([name, schema]) {
  const field = schema.type === 'boolean' ?
      element(
          'select', {name}, element('option'),
          element('option', {value: 'true'}, 'yes'),
          element('option', {value: 'false'}, 'no')) :
      element('input', {name, placeholder: schema.items ? 'a, b, …' : ''});
  return element(
      'label', {title: schema.description || ''}, name.replace(/_/g, ' '),
      field);
}

/**
 * What is no number stays text, for the server to refuse by name.
 * @param {string} text
 * @param {any} schema
 * @return {unknown}
 */
function optionValue(text, schema) {
  if (schema.items) {
    return text.split(',').map(
        (item) => optionValue(item.trim(), schema.items));
  }
  if (schema.type === 'boolean') return text === 'true';
  const number = schema.type !== 'string' && text && isFinite(Number(text));
  return number ? Number(text) : text;
}

/** @param {string} id The field of a list with commas. */
const entriesOf = (id) =>
    input(id).value.split(',').map((one) => one.trim()).filter(Boolean);

/**
 * In "a=1, 2, b=3", a name stands for the values up to the next.
 * @param {string} id
 * @return {{name: string, values: unknown[]}[]}
 */
export function parametersOf(id) {
  /** @type {{name: string, values: unknown[]}[]} */
  const all = [];
  for (const entry of entriesOf(id)) {
    const equals = entry.lastIndexOf('=');
    if (equals >= 0 || all.length === 0) {
      all.push({name: entry.slice(0, Math.max(0, equals)).trim(), values: []});
    }
    all[all.length - 1].values.push(
        optionValue(entry.slice(equals + 1).trim(), {type: 'number'}));
  }
  return all;
}

/** @param {(job: number) => Promise<void>} onStarted */
export async function setUpFit(onStarted) {
  const families = await readFamilies();
  const family = select('fit-family');
  const options = () => families.get(family.value) || [];
  const showOptions = () => byId('fit-options', HTMLElement)
                                .replaceChildren(...options().map(optionField));
  family.replaceChildren(
      ...[...families.keys()].map((name) => new Option(name)));
  family.onchange = showOptions;
  showOptions();
  onSubmit('fit', async (form) => {
    const typed = new FormData(form);
    const chosen = options().flatMap(([name, schema]) => {
      const text = String(typed.get(name)).trim();
      return text ? [[name, optionValue(text, schema)]] : [];
    });
    const name = encodeURIComponent(input('fit-name').value.trim());
    const job = await call(`v1/models/${name}:fit`, {
      datasets: [select('fit-dataset').value],
      selection: {rows: input('fit-rows').value.trim()},
      scale: select('fit-scale').value,
      seasons: select('fit-seasons').value,
      angles: entriesOf('fit-angles'),
      inputs: entriesOf('fit-inputs'),
      parameters: parametersOf('fit-parameters'),
      [family.value]: Object.fromEntries(chosen),
    });
    await onStarted(job.id);
  });
}
