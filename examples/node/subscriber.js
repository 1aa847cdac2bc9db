// Prints finals as they come and, when the daemon stops, what arrived of each talker's audio.
// It follows docs/wire.md and uses none of rtsep's code.
//
//     node subscriber.js [ENDPOINT]

import { decode } from "@msgpack/msgpack";
import { Subscriber } from "zeromq";

const { XDG_RUNTIME_DIR, TMPDIR } = process.env;
const directory = XDG_RUNTIME_DIR ? `${XDG_RUNTIME_DIR}/rtsep` : `${TMPDIR || "/tmp"}/rtsep-${process.getuid()}`;

const socket = new Subscriber({ maxMessageSize: 1048576 });
socket.subscribe("audio/", "text/", "status/");
socket.connect(process.argv[2] ?? `ipc://${directory}/socket`);

const heard = new Map();
const nextSeq = new Map();
let lost = 0;

function hear({ talker, rate, pcm }) {
  const total = heard.get(talker) ?? { talker, rate, samples: 0, peak: 0 };
  const view = new DataView(pcm.buffer, pcm.byteOffset, pcm.byteLength);
  for (let byte = 0; byte < pcm.byteLength; byte += 2) {
    total.peak = Math.max(total.peak, Math.abs(view.getInt16(byte, true)));
    total.samples++;
  }
  heard.set(talker, total);
}

for await (const [topicFrame, body] of socket) {
  const topic = topicFrame.toString();
  const message = decode(body);
  if (message.v !== 1) continue;

  const counter = `${message.started_ms} ${topic}`;
  lost += message.seq - (nextSeq.get(counter) ?? message.seq);
  nextSeq.set(counter, message.seq + 1);

  if (topic.startsWith("audio/")) hear(message);
  if (topic.startsWith("text/") && message.final && message.text) console.log(`${message.talker}: ${message.text}`);
  if (topic === "status/" && message.state === "stopped") break;
}

socket.close();
console.log(JSON.stringify({ heard: [...heard.values()], lost }));
