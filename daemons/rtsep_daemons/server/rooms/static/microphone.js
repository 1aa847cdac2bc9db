// Sends the microphone to a room, and shows the words that come back.
const [form, button, state, captions, room, token] = ["form", "button", "#state", "#captions", "#room", "#token"].map(
  (selector) => document.querySelector(selector),
);
const MAX_LINES = 500;
// The browser's own processing would take one of two talkers for noise.
const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const partials = new Map();
let stop = null;

function show({ talker, utterance, final, text }) {
  const key = `${utterance} ${talker}`;
  const line = partials.get(key) ?? captions.appendChild(document.createElement("p"));
  line.replaceChildren(Object.assign(document.createElement("b"), { textContent: `${talker}: ` }), text);
  line.className = final ? "final" : "partial";
  line.dir = "auto";
  final ? partials.delete(key) : partials.set(key, line);
  if (final && !text) line.remove();
  if (captions.children.length > MAX_LINES) captions.firstChild.remove();
  line.scrollIntoView({ block: "nearest" });
}

function address(rate) {
  const url = new URL(room.value ? `v1/rooms/${encodeURIComponent(room.value)}` : "v1/rooms", location);
  url.search = new URLSearchParams({ rate, encoding: "f32le", topics: "text/,status/", token: token.value });
  return url;
}

// A browser does not say why a WebSocket was refused, so ask again without one.
async function refusal(url) {
  const answer = await fetch(url).then((response) => response.json()).catch(() => null);
  return answer?.error.code === "not_a_websocket" ? "the connection was lost" : answer?.error.message ?? "no server";
}

async function listen() {
  if (!navigator.mediaDevices) throw new Error("a browser gives its microphone only to localhost or to HTTPS");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: RAW });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
  const url = address(context.sampleRate);
  const socket = new WebSocket(url.href.replace(/^http/, "ws"));
  const release = () => {
    capture.port.onmessage = null;
    microphone.getTracks().forEach((track) => track.stop());
  };
  socket.onopen = () => {
    capture.port.onmessage = ({ data }) => socket.send(data);
    context.createMediaStreamSource(microphone).connect(capture).connect(context.destination);
    stop = () => (release(), socket.send("end"));
    Object.assign(button, { textContent: "Stop", disabled: false });
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.topic === "status/") state.textContent = message.hint || message.state;
    else show(message);
  };
  socket.onclose = async ({ wasClean, reason }) => {
    release();
    context.close();
    partials.clear();
    state.textContent = wasClean ? reason || "stopped" : await refusal(url);
    ready();
  };
}

function ready() {
  stop = null;
  Object.assign(button, { textContent: "Listen", disabled: false });
}

form.onsubmit = (event) => {
  event.preventDefault();
  button.disabled = true;
  if (stop) return stop();
  listen().catch((error) => {
    state.textContent = error.message;
    ready();
  });
};
