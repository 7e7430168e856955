// @ts-check
// Talks to the server that served the page.
import { keyOf } from './format.js';

const query = `?token=${encodeURIComponent(new URLSearchParams(location.search).get('token') ?? '')}`;

/**
 * Follows a stream until the returned function is called. A hidden tab lets go of it, because a browser
 * allows only six connections to one server.
 * @template T
 * @param {string} path @param {(message: T) => void} receive @param {() => void} lost
 */
export function follow(path, receive, lost) {
  /** @type {EventSource | undefined} */
  let source;
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(`api/${path}${query}`);
    source.onmessage = (event) => receive(JSON.parse(event.data));
    source.onerror = lost;
  };
  document.addEventListener('visibilitychange', connect);
  connect();
  return () => {
    document.removeEventListener('visibilitychange', connect);
    source?.close();
  };
}

/**
 * Carries out an action, or throws the server's reason.
 * @param {import('./types.js').Ref} ref @param {string} action @param {object} input
 */
export async function act(ref, action, input) {
  const response = await fetch(`api/objects/${keyOf(ref)}/${action}${query}`, {
    method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(input),
    // Under the page's own policy, some browsers would send "Origin: null".
    referrerPolicy: 'strict-origin',
  });
  if (!response.ok) throw new Error((await response.text()).trim());
}

/**
 * Loads all of a plan that the status has truncated, or throws the server's reason.
 * @param {import('./types.js').Ref} ref @param {string} id @returns {Promise<import('./types.js').Plan>}
 */
export async function wholePlan(ref, id) {
  const response = await fetch(`api/objects/${keyOf(ref)}/plans/${encodeURIComponent(id)}${query}`);
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}
