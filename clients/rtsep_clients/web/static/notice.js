// A short message over the captions, which goes by itself.

import { button, byId, element } from "./words.js";

const SHOWN_MS = 12000;
let timer;

export function notify(text, undo) {
  const notice = byId("notice");
  const hide = () => notice.replaceChildren();
  notice.replaceChildren(element("span", "", text), ...(undo ? [button("", "Undo", undo)] : []));
  notice.append(Object.assign(button("", "✕", hide), { ariaLabel: "Dismiss" }));
  clearTimeout(timer);
  timer = setTimeout(hide, SHOWN_MS);
}
