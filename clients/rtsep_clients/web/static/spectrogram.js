// A scrolling spectrogram in which each point takes the colour of the talker who is loudest there.

const HOP = 240;
const WINDOW = 512;
const COLUMNS = 600;
const ROWS = 200;
const RANGE_DB = 55;
// The top of the range follows the loudest sound, but never sinks so far that a quiet room lights up.
const MIN_PEAK_DB = 5;
const PEAK_FALL_DB = 0.005;

const TAPER = Float32Array.from({ length: WINDOW }, (_, n) => Math.sin((Math.PI * n) / WINDOW) ** 2);
const COSINES = Float32Array.from({ length: WINDOW / 2 }, (_, n) => Math.cos((2 * Math.PI * n) / WINDOW));
const SINES = Float32Array.from({ length: WINDOW / 2 }, (_, n) => Math.sin((2 * Math.PI * n) / WINDOW));

/** The power in each of the WINDOW bins, by Stockham's FFT, which needs no reordering. */
function powerSpectrum(samples) {
  let [re, im] = [samples.map((sample, n) => sample * TAPER[n]), new Float32Array(WINDOW)];
  let [nextRe, nextIm] = [new Float32Array(WINDOW), new Float32Array(WINDOW)];
  for (let stride = 1; stride < WINDOW; stride *= 2) {
    for (let a = 0, b = WINDOW / 2; b < WINDOW; a++, b++) {
      const turn = a - (a % stride);
      const differenceRe = re[a] - re[b];
      const differenceIm = im[a] - im[b];
      nextRe[a + turn] = re[a] + re[b];
      nextIm[a + turn] = im[a] + im[b];
      nextRe[a + turn + stride] = differenceRe * COSINES[turn] + differenceIm * SINES[turn];
      nextIm[a + turn + stride] = differenceIm * COSINES[turn] - differenceRe * SINES[turn];
    }
    [re, im, nextRe, nextIm] = [nextRe, nextIm, re, im];
  }
  return re.map((value, bin) => value ** 2 + im[bin] ** 2);
}

/** Frequency goes as the square of height, which gives the harmonics of speech most of the room. */
function powerAtRow(power, row) {
  const bin = (1 - (row + 0.5) / ROWS) ** 2 * (WINDOW / 2);
  const below = Math.floor(bin);
  return power[below] + (bin - below) * (power[below + 1] - power[below]);
}

export class Spectrogram {
  #context;
  #ring = new ImageData(COLUMNS, ROWS); // a point's opacity is its level
  #windows = new Map();
  #newestHop = 0;
  #peakDb = MIN_PEAK_DB;
  #drawRequested = false;

  constructor(canvas) {
    this.#context = Object.assign(canvas, { width: COLUMNS, height: ROWS }).getContext("2d");
  }

  push(talker, startSample, samples, rgb) {
    const hop = Math.floor(startSample / HOP);
    this.#scrollTo(hop);
    const power = powerSpectrum(this.#slide(talker, samples.subarray(-WINDOW)));
    this.#peakDb = Math.max(MIN_PEAK_DB, this.#peakDb - PEAK_FALL_DB, 10 * Math.log10(Math.max(...power)));
    for (let row = 0; row < ROWS; row++) {
      const level = 1 + (10 * Math.log10(powerAtRow(power, row)) - this.#peakDb) / RANGE_DB;
      const opacity = 255 * Math.max(0, 1.2 * level) ** 1.4;
      const point = 4 * (row * COLUMNS + (hop % COLUMNS));
      if (opacity > this.#ring.data[point + 3]) this.#ring.data.set([...rgb, opacity], point);
    }
    if (!this.#drawRequested) requestAnimationFrame(() => this.#draw());
    this.#drawRequested = true;
  }

  #slide(talker, samples) {
    if (!this.#windows.has(talker)) this.#windows.set(talker, new Float32Array(WINDOW));
    const recent = this.#windows.get(talker).copyWithin(0, samples.length);
    recent.set(samples, WINDOW - samples.length);
    return recent;
  }

  #scrollTo(hop) {
    const fresh = hop < this.#newestHop - 1 ? COLUMNS : Math.min(COLUMNS, hop - this.#newestHop);
    for (let back = 0; back < fresh; back++) {
      const column = (hop - back + COLUMNS) % COLUMNS;
      for (let row = 0; row < ROWS; row++) this.#ring.data[4 * (row * COLUMNS + column) + 3] = 0;
    }
    if (fresh > 0) this.#newestHop = hop;
  }

  #draw() {
    this.#drawRequested = false;
    const seam = (this.#newestHop + 1) % COLUMNS;
    this.#context.putImageData(this.#ring, -seam, 0);
    this.#context.putImageData(this.#ring, COLUMNS - seam, 0);
  }
}
