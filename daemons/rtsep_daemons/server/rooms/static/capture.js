// Runs on the audio thread, and hands the microphone's samples to the page in pieces of about 20 ms.
const PIECE_SAMPLES = 1024;

registerProcessor("capture", class extends AudioWorkletProcessor {
  held = [];

  process([[samples = []]]) {
    this.held.push(...samples);
    if (this.held.length >= PIECE_SAMPLES) this.port.postMessage(Float32Array.from(this.held.splice(0)));
    return true;
  }
});
