// The server's page: signing in, and the lists of what the store holds.

import {ApiError, call, listAll, redeemTicket, setToken, token} from './app_api.js';
import {input, onSubmit, select, setUpFit, setUpUpload, tell} from './app_forms.js';
import {Viewer} from './app_viewer.js';
import {byId, element} from './dom.js';

const JOBS_LISTED = 8;
const BUSY_MILLISECONDS = 300;
const IDLE_MILLISECONDS = 5000;

const viewer = new Viewer();
const signInForm = byId('sign-in', HTMLFormElement);
/** The fits that were started here. Their models are shown as they end. */
const awaited = new Set();
/** What each list was last drawn from. */
const drawn = new Map();
let timer = 0;

/** @param {string} id */
const node = (id) => byId(id, HTMLElement);

/**
 * Leaves a list that has not changed alone, with the focus that is in it.
 * @template Item
 * @param {string} id
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 */
function fill(id, items, draw) {
  const text = JSON.stringify(items);
  if (drawn.get(id) === text) return;
  drawn.set(id, text);
  const list = node(id);
  const chosen = list instanceof HTMLSelectElement ? list.value : '';
  list.replaceChildren(...items.map(draw));
  if (list instanceof HTMLSelectElement && chosen) list.value = chosen;
}

/** @param {any} item A model or a data set. */
function stateOf(item) {
  return item.layout.shape.join(' × ') || '1';
}

/** @param {string[]} models */
function choose(models) {
  for (const box of node('models').querySelectorAll('input')) {
    box.checked = models.includes(box.value);
  }
  viewer.choose(models);
}

/** @param {any} model */
function modelItem(model) {
  const name = `${model.name}@${model.version}`;
  /** @type {HTMLInputElement} */
  const box = element('input', {
    type: 'checkbox',
    value: name,
    title: `Compare ${name}`,
    checked: viewer.models.includes(name),
    onchange: () => choose(
        box.checked ? [...viewer.models, name] :
                      viewer.models.filter((other) => other !== name)),
  });
  return element(
      'li', {title: `Fitted ${model.created}`}, box,
      element('button', {onclick: () => choose([name])}, name),
      model.aliases.join(', '),
      element('small', {}, `${model.family}, ${stateOf(model)}`));
}

/** @param {any} dataset */
function datasetItem(dataset) {
  return element(
      'li', {}, dataset.name,
      element('small', {}, `${dataset.snapshots} of ${stateOf(dataset)}`));
}

/** @param {any} job */
function isActive(job) {
  return job.state === 'QUEUED' || job.state === 'RUNNING';
}

/** @param {any} job */
function jobItem(job) {
  const state =
      (job.state === 'RUNNING' && job.stage) || job.state.toLowerCase();
  const item = element('li', {}, job.description, element('small', {}, state));
  if (isActive(job)) {
    // On the press, since the list is drawn anew as the job goes on.
    const cancel = () => call(`v1/jobs/${job.id}:cancel`, {}).catch(complain);
    item.append(
        element(
            'button', {
              onpointerdown: cancel,
              onclick: (event) => event.detail === 0 && cancel(),
            },
            'Cancel'),
        element('progress', {value: job.fraction}));
  } else if (job.state === 'FAILED') {
    item.append(element('p', {className: 'message error'}, job.error));
  }
  return item;
}

/** @param {Error} error */
function complain(error) {
  node('trouble').textContent = error.message;
}

async function refresh() {
  // Jobs first, so that the model of one that has ended is in the list.
  const {jobs} = await call('v1/jobs?page_size=100');
  const [models, datasets] =
      await Promise.all([listAll('models'), listAll('datasets')]);
  node('trouble').textContent = '';
  const listed = jobs.filter(
      (/** @type {any} */ job, /** @type {number} */ i) =>
          i < JOBS_LISTED || isActive(job));
  fill('jobs', listed, jobItem);
  fill('models', models, modelItem);
  fill('datasets', datasets, datasetItem);
  for (const id of ['fit-dataset', 'run-dataset']) {
    fill(id, datasets, (dataset) => new Option(dataset.name));
  }
  for (const job of jobs) {
    if (!isActive(job) && awaited.delete(job.id) && job.model)
      choose([job.model]);
  }
  return jobs.some(isActive);
}

/** Follows the store, which other users and programs change too. */
async function follow() {
  let busy = false;
  try {
    if (!document.hidden || awaited.size) busy = await refresh();
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) signOut();
    complain(/** @type {Error} */ (error));
  }
  clearTimeout(timer);
  timer = setTimeout(follow, busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
}

function signOut() {
  setToken('');
  location.reload();
}

async function enter() {
  await refresh().catch((error) => {
    if (error.status !== 0) setToken('');
    throw error;
  });
  await setUpFit((job) => {
    awaited.add(job);
    return follow();
  });
  signInForm.hidden = true;
  node('workspace').hidden = node('sign-out').hidden = false;
  byId('upload-panel', HTMLDetailsElement).open = !node('datasets').firstChild;
  await follow();
}

async function start() {
  node('sign-out').onclick = signOut;
  onSubmit('sign-in', () => {
    setToken(input('token').value.trim());
    input('token').value = '';
    return enter();
  });
  setUpUpload(async (name) => {
    await follow();
    select('fit-dataset').value = select('run-dataset').value = name;
    input('fit-name').value = name;
  });
  // The address of a new server, pasted into a tab that is open.
  window.onhashchange = () => location.reload();
  /** @param {Error} error */
  const refuse = (error) => tell(signInForm, error);
  await redeemTicket().catch(refuse);
  if (token()) await enter().catch(refuse);
  signInForm.hidden = !node('workspace').hidden;
}

start();
