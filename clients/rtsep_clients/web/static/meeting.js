// What the page knows of the meeting, and the views that follow it.

const KEPT_TURNS = 20000;

/** Each of `views` is told `put(turn)` for a turn that is new or changed, `drop(id)`, and `seat()` for new people. */
export class Meeting {
  turns = new Map();
  people = new Map();
  views = [];
  beganMs = null;

  /** A server that has been restarted may know less of the same meeting than this page does. */
  load({ began_ms, people, turns }) {
    if (began_ms === null) return;
    if (began_ms !== this.beganMs) [...this.turns.keys()].forEach((id) => this.drop(id));
    this.beganMs = began_ms;
    this.seat(people);
    turns.filter(({ id, name }) => !this.turns.get(id)?.final || this.turns.get(id).name !== name).forEach((turn) => this.put(turn));
  }

  put(turn) {
    this.turns.set(turn.id, turn);
    this.views.forEach((view) => view.put(turn));
    if (this.turns.size > KEPT_TURNS) this.drop(this.turns.keys().next().value);
  }

  drop(id) {
    if (this.turns.delete(id)) this.views.forEach((view) => view.drop(id));
  }

  dropPartials() {
    this.turns.forEach(({ id, final }) => final || this.drop(id));
  }

  rename(names) {
    Object.entries(names).forEach(([id, name]) => this.turns.has(id) && this.put({ ...this.turns.get(id), name }));
  }

  seat(people) {
    this.people = new Map(people.map((person) => [person.name, person]));
    this.views.forEach((view) => view.seat());
  }
}
