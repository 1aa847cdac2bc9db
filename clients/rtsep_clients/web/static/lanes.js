// The second view: a lane for each person, with their level and their turns. It holds nothing until it is first shown.

import { Seats } from "./seats.js";
import { Turns } from "./turns.js";
import { byId, element, nameButton } from "./words.js";

const METER_FALL_DB = 0.8;
const SILENT_DB = -60;
const STREAM_GONE_MS = 1000;

class Lane {
  #heading = element("h2", "");
  #meter = Object.assign(element("meter", ""), { min: SILENT_DB, max: 0, value: SILENT_DB });
  #timer;

  constructor(meeting) {
    this.turns = new Turns(meeting, "");
    this.root = element("section", "lane", this.#heading, this.#meter, this.turns.scroller.root);
  }

  rename(name) {
    this.#heading.replaceChildren(nameButton(name));
    this.root.ariaLabel = name;
    this.#meter.ariaLabel = `Level of ${name}`;
    this.turns.scroller.label = `Captions of ${name}`;
  }

  showLevel(samples) {
    const power = samples.reduce((sum, sample) => sum + sample ** 2, 1e-12) / (samples.length || 1);
    this.#meter.value = Math.max(10 * Math.log10(power), this.#meter.value - METER_FALL_DB);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (this.#meter.value = SILENT_DB), STREAM_GONE_MS);
  }
}

export class Lanes {
  #meeting;
  #laneOfTurn = new Map();

  constructor(meeting) {
    this.#meeting = meeting;
    this.seats = new Seats(byId("lanes"), () => new Lane(meeting));
  }

  start() {
    if (this.#meeting.views.includes(this)) return;
    this.#meeting.views.push(this);
    this.seat();
  }

  put(turn) {
    const lane = this.#laneOf(turn);
    if (lane !== this.#laneOfTurn.get(turn.id)) this.drop(turn.id);
    lane?.turns.put(turn);
    this.#laneOfTurn.set(turn.id, lane);
  }

  drop(id) {
    this.#laneOfTurn.get(id)?.turns.drop(id);
    this.#laneOfTurn.delete(id);
  }

  /** The turns of someone who has just been renamed stay where they are, until their new name comes. */
  seat() {
    this.seats.arrange([...this.#meeting.people.values()]);
    for (const turn of this.#meeting.turns.values()) {
      const lane = this.#laneOf(turn);
      if (lane && lane !== this.#laneOfTurn.get(turn.id)) this.put(turn);
    }
  }

  #laneOf(turn) {
    return this.seats.of(this.#meeting.people.get(turn.name));
  }
}
