// The main view: routes each message to the lanes, the spectrogram, the player and the header.

import { decode, Player, RATE } from "./audio.js";
import { connect } from "./connection.js";
import { Lane } from "./lane.js";
import { Palette } from "./palette.js";
import { Spectrogram } from "./spectrogram.js";

const STATUS_PATIENCE_MS = 3500;
const NO_DAEMON = "Waiting for the daemon";

const byId = (id) => document.getElementById(id);
const palette = new Palette();
const player = new Player();
const spectrogram = new Spectrogram(byId("spectrogram"));
const lanes = new Map();
let statusWatchdog;

function laneOf(talker) {
  if (!lanes.has(talker)) {
    const lane = new Lane(talker);
    palette.paint(lane.root, talker);
    lane.button.onclick = () => {
      player.toggle(talker);
      labelButtons();
    };
    lanes.set(talker, lane);
    byId("lanes").append(lane.root);
    labelButtons();
  }
  return lanes.get(talker);
}

function labelButtons() {
  [...lanes].forEach(([talker, { button }], index) => {
    button.setAttribute("aria-pressed", talker === player.talker);
    button.querySelector("kbd").textContent = index < 9 ? index + 1 : "";
  });
}

/** Screen readers announce every write to a live region, even of the same words. */
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showIdle(reason) {
  clearTimeout(statusWatchdog);
  say("state", reason);
  say("latency", "–");
  say("hint", "");
  byId("state").classList.remove("live");
  lanes.forEach((lane) => lane.rest());
}

function showTalkers(talkers) {
  talkers.forEach(laneOf);
  for (const [talker, lane] of lanes) {
    const isAbsent = !talkers.includes(talker);
    lane.root.classList.toggle("absent", isAbsent);
    if (!isAbsent) continue;
    lane.rest();
    if (lane.isEmpty && talker !== player.talker) {
      lane.root.remove();
      lanes.delete(talker);
    }
  }
  labelButtons();
}

function describeLoss([name, count]) {
  const [what, unit] = name.split("_");
  return unit === "samples" ? `${(count / RATE).toFixed(2)} s of ${what}` : `${count} ${name}`;
}

function status({ state, talkers, latency_ms, dropped = {}, lost, hint = "" }) {
  // Hurried sound was not lost, and the hint tells of it.
  const losses = Object.entries({ ...dropped, hurried_samples: 0, messages: lost }).filter(([, count]) => count);
  say("lost", losses.map(describeLoss).join(", ") || "nothing");
  if (state === "stopped") return showIdle("The daemon has stopped");
  say("state", state.charAt(0).toUpperCase() + state.slice(1).replaceAll("-", " "));
  say("latency", `${Math.round(latency_ms)} ms`);
  say("hint", hint);
  byId("state").classList.toggle("live", state === "running");
  showTalkers(talkers);
  clearTimeout(statusWatchdog);
  statusWatchdog = setTimeout(showIdle, STATUS_PATIENCE_MS, NO_DAEMON);
}

function audio({ talker, start, pcm }) {
  const samples = decode(pcm);
  laneOf(talker).showLevel(samples);
  spectrogram.push(talker, start, samples, palette.rgb(talker));
  player.push(talker, samples);
}

function speakers({ active }) {
  lanes.forEach((lane, talker) => lane.root.classList.toggle("active", active.includes(talker)));
}

function text(message) {
  laneOf(message.talker).showText(message);
}

addEventListener("keydown", ({ key, ctrlKey, altKey, metaKey }) => {
  if (/^[1-9]$/.test(key) && !(ctrlKey || altKey || metaKey)) [...lanes.values()][key - 1]?.button.click();
});

connect("events", { status, audio, speakers, text }, (isUp) => showIdle(isUp ? NO_DAEMON : "Reconnecting"));
