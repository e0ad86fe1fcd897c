// The strip of activity over time: how many of the shown threads were awake, and where the stalls
// were. Dragging over it chooses a stretch.

const COLUMN_WIDTH = 2;
/** A shorter drag is a click, which shows the whole recording again. */
const SHORTEST_DRAG = 3;

/** @param {Stall} stall */
function stretchOf({ startMs, ns }) {
  return [Math.max(startMs, 0), Math.ceil(startMs + ns / 1e6)];
}

class Strip {
  #track = byId("track");
  /** @type {Choice | undefined} */
  #choice;
  /** @type {number | undefined} */
  #dragStart;

  /** @param {Profile} profile @param {Update} update */
  constructor(profile, update) {
    this.profile = profile;
    this.lengthMs = profile.recording.durationNs / 1e6;
    byId("strip").hidden = false;
    for (const stall of profile.recording.stalls) {
      const mark = button("", () => update({ stretch: stretchOf(stall) }));
      mark.ariaLabel = mark.title = `Stall of ${stall.when}: ${stall.what}`;
      this.#place(mark, stretchOf(stall));
      byId("marks").append(mark);
    }
    const track = this.#track;
    track.onpointerdown = (event) => {
      this.#dragStart = event.clientX;
      track.setPointerCapture(event.pointerId);
    };
    track.onpointermove = (event) => {
      if (this.#dragStart !== undefined) this.#outline(this.#dragged(event));
    };
    track.onpointerup = (event) => {
      if (this.#dragStart !== undefined) update({ stretch: this.#dragged(event) });
      this.#dragStart = undefined;
    };
    new ResizeObserver(() => this.paint()).observe(track);
  }

  /** @param {View} view @param {Choice} choice */
  show(view, choice) {
    this.#choice = choice;
    this.#outline(view.stretch);
    this.paint();
  }

  /** @param {PointerEvent} event */
  #dragged({ clientX }) {
    const { left, width } = this.#track.getBoundingClientRect();
    const ends = [this.#dragStart ?? clientX, clientX].sort((a, b) => a - b);
    const [from, to] = ends.map(
      (x) => this.lengthMs * Math.min(Math.max((x - left) / width, 0), 1),
    );
    return ends[1] - ends[0] < SHORTEST_DRAG || from === to
      ? []
      : [Math.floor(from), Math.ceil(to)];
  }

  /** @param {HTMLElement} box @param {number[]} stretch */
  #place({ style }, [from, to]) {
    style.left = `${(100 * Math.min(from, this.lengthMs)) / this.lengthMs}%`;
    style.width = `${(100 * (Math.min(to, this.lengthMs) - from)) / this.lengthMs}%`;
  }

  /** @param {number[]} stretch */
  #outline(stretch) {
    byId("stretch").hidden = !stretch.length;
    if (stretch.length) this.#place(byId("stretch"), stretch);
  }

  /** For each state, the mean number of threads in it in each column.
   * @param {number} count @param {(sample: Sample) => boolean} counts */
  #columns(count, counts) {
    const columnMs = this.lengthMs / count;
    const states = STATES.map(() => new Float64Array(count));
    this.profile.forEachSlice((sample, start, end, ns) => {
      if (!counts(sample)) return;
      const [from, to] = [start / columnMs, end / columnMs];
      const threads = ns / 1e6 / (end - start);
      for (let column = Math.floor(from); column < Math.min(to, count); column++)
        states[sample.state][column] +=
          threads * (Math.min(to, column + 1) - Math.max(from, column));
    });
    return states;
  }

  /** Sleep would dwarf the rest, so it is drawn only when nothing else is shown. */
  paint() {
    const choice = this.#choice;
    const { clientWidth: width, clientHeight: height } = this.#track;
    if (!choice || !width) return;
    const anyAwake = this.profile.samples.some((s) => s.state !== SLEEPING && choice.shows(s));
    const count = Math.ceil(width / COLUMN_WIDTH);
    const states = this.#columns(
      count,
      (s) => (s.state !== SLEEPING) === anyAwake && choice.shows(s),
    );
    const totals = states[0].map((_, column) => sum(states, (threads) => threads[column]));
    const top = Math.max(Math.ceil(Math.max(...totals) - 0.1), 1);

    const canvas = /** @type {HTMLCanvasElement} */ (byId("activity"));
    const context = freshContext(canvas, width, height);
    // From the top down, so that each state covers the lower part of the one before.
    for (let state = STATES.length - 1; state >= 0; state--) {
      context.fillStyle = colourOf(STATES[state]);
      states[state].forEach((threads, column) => {
        const [x, next] = [snap((column * width) / count), snap(((column + 1) * width) / count)];
        if (threads) context.fillRect(x, height, next - x, (-height * totals[column]) / top);
        totals[column] -= threads;
      });
    }
    const middle = `${anyAwake ? "awake" : "asleep"}: up to ${counted(top, "thread")}`;
    const labels = ["0 s", middle, duration(this.lengthMs * 1e6)];
    byId("axis").replaceChildren(...labels.map((text) => element("span", "", text)));
  }
}
