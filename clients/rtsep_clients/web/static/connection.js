// The stream of messages from rtsep-web, kept open whatever happens to it.

const RETRY_MS = 1000;
const SILENCE_MS = 5000; // the server writes at least once a second

/** Calls `handlers[family](message)` for each message, and `onLink(isUp)` as the stream comes and goes. */
export function connect(path, handlers, onLink = () => {}) {
  const source = new EventSource(path);
  let watchdog = setTimeout(retry, SILENCE_MS);

  // EventSource would give up for good after a refusal, and would never notice a dead link.
  function retry() {
    clearTimeout(watchdog);
    source.close();
    onLink(false);
    setTimeout(() => connect(path, handlers, onLink), RETRY_MS);
  }

  source.onopen = () => onLink(true);
  source.onerror = retry;
  source.onmessage = (event) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(retry, SILENCE_MS);
    const message = JSON.parse(event.data);
    const family = message.topic.split("/")[0];
    if (Object.hasOwn(handlers, family)) handlers[family](message);
  };
}
