// The REST API. Its addresses are relative, so a proxy may add a prefix.

const TOKEN_KEY = 'orrery-token';

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no reply.
   * @param {string} body
   */
  constructor(status, body) {
    const ours = body.startsWith('{"error"');
    super(
        ours       ? JSON.parse(body).error.message :
            status ? `The server answered with HTTP ${status}.` :
                     'The server does not answer.');
    this.status = status;
  }
}

export function token() {
  return sessionStorage.getItem(TOKEN_KEY) || '';
}

/** @param {string} value */
export function setToken(value) {
  sessionStorage.setItem(TOKEN_KEY, value);
}

/**
 * @typedef {object} Call
 * @property {string} [method]
 * @property {string|File} [body]
 * @property {AbortSignal} [signal]
 * @property {(share: number) => void} [onUpload]
 */

/**
 * Gives the text of the reply. Unlike fetch, it can follow an upload.
 * @param {string} path
 * @param {Call} call
 * @return {Promise<string>}
 */
export function send(path, {method = 'GET', body, signal, onUpload} = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.setRequestHeader('Authorization', `Bearer ${token()}`);
    if (onUpload) {
      request.upload.onprogress = ({loaded, total}) =>
          onUpload(loaded / (total || 1));
    }
    if (signal) signal.addEventListener('abort', () => request.abort());
    request.onloadend = () => request.status === 200 ?
        resolve(request.responseText) :
        reject(new ApiError(request.status, request.responseText));
    request.send(body);
  });
}

/**
 * @param {string} path
 * @param {object} [request] Without one, it is a GET.
 * @param {AbortSignal} [signal]
 * @return {Promise<any>}
 */
export async function call(path, request, signal) {
  const method = request ? 'POST' : 'GET';
  const body = JSON.stringify(request);
  return JSON.parse(await send(path, {method, body, signal}));
}

/**
 * @param {'models'|'datasets'} kind
 * @return {Promise<any[]>}
 */
export async function listAll(kind) {
  const items = [];
  let next = '';
  do {
    const query = new URLSearchParams({page_size: '1000', page_token: next});
    const page = await call(`v1/${kind}?${query}`);
    items.push(...page[kind]);
    next = page.next_page_token;
  } while (next);
  return items;
}

/** Takes a ticket out of the address, and changes it for the token. */
export async function redeemTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get('ticket');
  history.replaceState(null, '', location.pathname);
  if (!ticket) return;
  const reply = await send('v1/ticket', {method: 'POST', body: ticket});
  setToken(JSON.parse(reply).token);
}
