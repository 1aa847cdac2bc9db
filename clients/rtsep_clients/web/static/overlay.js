// Bare captions on a transparent ground, for streaming software: one line for each talker who spoke lately.

import { connect } from "./connection.js";
import { Palette } from "./palette.js";
import { element, paragraph } from "./words.js";

const LINGER_MS = 6000;

const palette = new Palette();
const lines = new Map();

function hide(talker) {
  lines.get(talker)?.root.remove();
  lines.delete(talker);
}

function text(message) {
  if (message.replayed) return;
  const { talker } = message;
  clearTimeout(lines.get(talker)?.timer);
  if (!message.text) return hide(talker);
  const root = lines.get(talker)?.root ?? document.body.appendChild(element("div", "line"));
  root.replaceChildren(element("b", "", talker), element("div", "words", paragraph(message)));
  palette.paint(root, talker);
  lines.set(talker, { root, timer: setTimeout(hide, LINGER_MS, talker) });
}

// Taking colours in the daemon's order of talkers gives the same ones as the main view.
connect("captions", { text, status: ({ talkers }) => talkers.forEach((talker) => palette.rgb(talker)) });
