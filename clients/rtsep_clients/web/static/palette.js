// A colour for each talker. The first two stay apart under the common kinds of colour blindness.

const COLOURS = [[76, 201, 240], [255, 180, 84], [214, 150, 255], [126, 231, 135], [255, 128, 150], [235, 225, 120]];

export class Palette {
  #given = new Map();

  rgb(talker) {
    if (!this.#given.has(talker)) this.#given.set(talker, COLOURS[this.#given.size % COLOURS.length]);
    return this.#given.get(talker);
  }

  paint(element, talker) {
    element.style.setProperty("--colour", `rgb(${this.rgb(talker)})`);
  }
}
