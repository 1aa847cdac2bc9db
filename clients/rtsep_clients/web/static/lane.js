// One talker's name, level, listen button and captions.

import { RATE } from "./audio.js";
import { element, paragraph } from "./words.js";

const SHOWN_CAPTIONS = 200;
const METER_FALL_DB = 0.8;
const NEAR_END_PIXELS = 40;

function clock(sample) {
  const seconds = Math.floor(sample / RATE);
  const hours = seconds < 3600 ? "" : `${Math.floor(seconds / 3600)}:`;
  return hours + [Math.floor(seconds / 60) % 60, seconds % 60].map((part) => `${part}`.padStart(2, "0")).join(":");
}

export class Lane {
  #meter;
  #captions;
  #finals = new Map();
  #partial = null;

  constructor(talker) {
    this.root = document.getElementById("lane").content.firstElementChild.cloneNode(true);
    this.button = this.root.querySelector("button");
    this.#meter = this.root.querySelector("meter");
    this.#captions = this.root.querySelector(".captions");
    this.root.querySelector("h2").textContent = talker;
    this.root.setAttribute("aria-label", talker);
    this.button.setAttribute("aria-label", `Listen to ${talker}`);
    this.#meter.setAttribute("aria-label", `Level of ${talker}`);
    this.#captions.setAttribute("aria-label", `Captions of ${talker}`);
    // Turning a phone, or another lane's arrival, must not look like scrolling back.
    new ResizeObserver(() => this.#scrollToEnd()).observe(this.#captions);
  }

  get isEmpty() {
    return !this.#captions.childElementCount;
  }

  showLevel(samples) {
    const power = samples.reduce((sum, sample) => sum + sample ** 2, 1e-12) / (samples.length || 1);
    this.#meter.value = Math.max(10 * Math.log10(power), this.#meter.value - METER_FALL_DB);
  }

  showText(message) {
    const captions = this.#captions;
    // Someone who has scrolled back to read is left where they are.
    const wasAtEnd = captions.scrollHeight - captions.scrollTop - captions.clientHeight < NEAR_END_PIXELS;
    this.#partial?.remove();
    if (message.text) this.#add(message);
    if (wasAtEnd) this.#scrollToEnd();
  }

  /** For when nothing more is coming. */
  rest() {
    this.#partial?.remove();
    this.#meter.value = this.#meter.min;
    this.root.classList.remove("active");
  }

  #scrollToEnd() {
    this.#captions.scrollTop = this.#captions.scrollHeight;
  }

  #add(message) {
    const key = `${message.started_ms} ${message.utterance}`;
    if (message.replayed && this.#finals.has(key)) return;
    const time = element("time", "", clock(message.start));
    const caption = element("div", `caption ${message.final ? "final" : "partial"}`, time, paragraph(message));
    this.#captions.append(caption);
    if (message.final) {
      this.#finals.set(key, caption);
    } else {
      caption.setAttribute("aria-hidden", "true"); // a screen reader would start again at every word
      this.#partial = caption;
    }
    if (this.#finals.size > SHOWN_CAPTIONS) {
      const [[oldestKey, oldest]] = this.#finals;
      oldest.remove();
      this.#finals.delete(oldestKey);
    }
  }
}
