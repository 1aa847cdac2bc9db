// Decodes the talkers' hops, and plays them.

export const RATE = 16000;
const CUSHION_SECONDS = 0.1;
const MAX_DELAY_SECONDS = 0.4;

/** Base64 of 16-bit little-endian samples, to floats. */
export function decode(pcm) {
  const bytes = new DataView(Uint8Array.from(atob(pcm), (letter) => letter.charCodeAt(0)).buffer);
  return Float32Array.from({ length: bytes.byteLength / 2 }, (_, index) => bytes.getInt16(2 * index, true) / 32768);
}

export class Player {
  talker = null;
  #context = null;
  #nextSample = 0;

  /** Listens to `talker`, or stops if that is who is playing. Browsers allow it only from a click or a key. */
  toggle(talker) {
    this.talker = talker === this.talker ? null : talker;
    this.#context ??= new AudioContext({ sampleRate: RATE });
    this.#context[this.talker === null ? "suspend" : "resume"]();
  }

  push(talker, samples) {
    if (talker !== this.talker || !samples.length) return;
    const delaySeconds = this.#nextSample / RATE - this.#context.currentTime;
    if (delaySeconds > MAX_DELAY_SECONDS) return; // skip to the present
    if (delaySeconds <= 0) this.#nextSample = Math.round((this.#context.currentTime + CUSHION_SECONDS) * RATE);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    source.start(this.#nextSample / RATE);
    this.#nextSample += samples.length;
  }
}
