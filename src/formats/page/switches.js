// The side panel's lists of states and threads, which choose the samples to show. Each list's
// figures follow the other's switches.

/** More rows than this make the page slow; the rest are reached by name. */
const MOST_THREAD_ROWS = 200;
const FEW_THREADS = 8;

/** @typedef {(changes: Partial<View>) => void} Update */

/** Rows with a checkbox for some numbered items, and a button to show those alone. */
class Switches {
  /** @type {Set<number>} */
  #off = new Set();
  /** @type {{items: number[], row: HTMLElement, box: HTMLInputElement, only: HTMLElement, figure: HTMLElement}[]} */
  rows = [];

  /** @param {number} count @param {(off: number[]) => void} onChange */
  constructor(count, onChange) {
    this.count = count;
    this.onChange = onChange;
  }

  /** @param {number[]} items @param {boolean} on */
  set(items, on) {
    for (const item of items) this.#off[on ? "delete" : "add"](item);
    this.onChange([...this.#off]);
  }

  /** @param {number[]} items */
  #areAlone(items) {
    return this.#off.size === this.count - items.length && !items.some((i) => this.#off.has(i));
  }

  /** @param {number[]} items @param {string} title @param {Node[]} marks */
  addRow(items, title, ...marks) {
    const box = element("input", "");
    box.type = "checkbox";
    box.onchange = () => this.set(items, box.checked);
    const only = button("only", () => {
      this.#off = new Set(this.#areAlone(items) ? [] : Array(this.count).keys());
      this.set(items, true);
    });
    const figure = element("span", "figure");
    const label = element("label", "", box, ...marks, element("span", "name", title));
    label.title = title;
    const row = element("div", "row", label, only, figure);
    this.rows.push({ items, row, box, only, figure });
    return row;
  }

  /** @param {number[]} off @param {boolean[]} shown @param {(items: number[]) => string} figureOf */
  show(off, shown, figureOf) {
    this.#off = new Set(off.filter((item) => item < this.count));
    for (const { items, row, box, only, figure } of this.rows) {
      const on = items.filter((item) => !this.#off.has(item)).length;
      const undoes = this.#off.size > 0 && this.#areAlone(items);
      box.checked = on > 0;
      box.indeterminate = on > 0 && on < items.length;
      only.textContent = undoes ? "all" : "only";
      only.classList.toggle("undoes", undoes);
      row.classList.toggle("out", !items.some((item) => shown[item]));
      figure.textContent = figureOf(items);
    }
  }
}

class StateList {
  /** @param {Profile} profile @param {Update} update */
  constructor(profile, update) {
    this.profile = profile;
    this.switches = new Switches(STATES.length, (hiddenStates) => update({ hiddenStates }));
    const present = new Set(profile.samples.map((sample) => sample.state));
    const modes = [...Array(SLEEPING).keys()];
    /** @param {number[]} states @param {string} name */
    const add = (states, name) =>
      byId("states").appendChild(this.switches.addRow(states, name, swatch(states[0])));
    /** @param {number[]} states @param {number} key */
    const addState = (states, key) => {
      const label = /** @type {HTMLElement} */ (add(states, STATES[states[0]]).firstChild);
      label.dataset.key = String(key);
    };
    addState(modes, 1);
    if (modes.some((mode) => mode && present.has(mode)))
      for (const mode of modes.filter((each) => present.has(each)))
        add([mode], mode ? STATES[mode] : present.has(1) ? "user" : "on a CPU").classList.add(
          "member",
        );
    for (let state = SLEEPING; state < UNKNOWN; state++) addState([state], state - SLEEPING + 2);
    if (present.has(UNKNOWN)) add([UNKNOWN], "not recorded");
  }

  /** Shares of what is shown, and the time of what is not. @param {View} view @param {Choice} choice */
  show(view, choice) {
    const times = STATES.map(() => 0);
    for (const sample of this.profile.samples)
      if (choice.threads[sample.thread.index]) times[sample.state] += widthOf(sample, view);
    /** @param {number[]} states */
    const shownNs = (states) => sum(states, (state) => (choice.states[state] ? times[state] : 0));
    this.switches.show(view.hiddenStates, choice.states, (states) =>
      states.some((state) => choice.states[state])
        ? percent(shownNs(states), shownNs([...STATES.keys()]))
        : duration(sum(states, (state) => times[state])),
    );
  }
}

class ThreadList {
  #filter = inputById("pool-filter");
  /** @type {Map<number[], HTMLElement>} By a row's threads. */
  #bars = new Map();
  #listed = "";

  /** @param {Profile} profile @param {Update} update */
  constructor(profile, update) {
    this.profile = profile;
    this.update = update;
    const { length } = profile.threads;
    this.switches = new Switches(length, (hiddenThreads) => update({ hiddenThreads }));
    const found = () => profile.pools.flatMap((pool) => this.#found(pool)).map((t) => t.index);
    this.#filter.hidden = length <= FEW_THREADS;
    byId("all-pools").onclick = () => this.switches.set(found(), true);
    byId("no-pools").onclick = () => this.switches.set(found(), false);
  }

  /** @param {Pool} pool */
  #title(pool) {
    const process = this.profile.strings[pool.process];
    const needsProcess = this.profile.manyProcesses && process !== pool.name;
    return (needsProcess ? `${process}: ` : "") + poolTitle(pool);
  }

  /** @param {Pool} pool */
  #found(pool) {
    const text = this.#filter.value.trim().toLowerCase();
    if (this.#title(pool).toLowerCase().includes(text)) return pool.threads;
    return pool.threads.filter((thread) => threadTitle(thread).toLowerCase().includes(text));
  }

  /** @param {Thread[]} threads @param {string} title @param {string} className */
  #row(threads, title, className) {
    const items = threads.map((thread) => thread.index);
    const bar = element("div", "bar", ...STATES.map((_, state) => swatch(state)));
    this.#bars.set(items, bar);
    return element("div", className, this.switches.addRow(items, title), bar);
  }

  /** @param {Pool} pool @param {boolean} isOpen @param {number[]} openPools */
  #opener(pool, isOpen, openPools) {
    const opener = button("opener", () => {
      this.update({ openPools: toggled(openPools, pool.index) });
      byId(opener.id).focus();
    });
    opener.id = `opener-${pool.index}`;
    opener.ariaLabel = opener.title = "Open or close its threads";
    opener.ariaExpanded = String(isOpen);
    return opener;
  }

  /** @param {number[]} openPools */
  #list(openPools) {
    this.switches.rows = [];
    this.#bars.clear();
    /** @type {HTMLElement[]} */
    const rows = [];
    let more = 0;
    for (const pool of this.profile.pools) {
      const found = this.#found(pool);
      if (!found.length || rows.length >= MOST_THREAD_ROWS) {
        more += found.length;
        continue;
      }
      const row = this.#row(pool.threads, this.#title(pool), "");
      rows.push(row);
      if (pool.threads.length === 1) continue;
      const isOpen = openPools.includes(pool.index) || found !== pool.threads;
      row.querySelector("label")?.after(this.#opener(pool, isOpen, openPools));
      for (const thread of isOpen ? found : [])
        if (rows.length < MOST_THREAD_ROWS)
          rows.push(this.#row([thread], threadTitle(thread), "member"));
        else more++;
    }
    byId("pools").replaceChildren(...rows);
    byId("more-pools").textContent = more ? `and ${counted(more, "more thread")}` : "";
  }

  /** @param {View} view @param {Choice} choice */
  show(view, choice) {
    const wanted = `${view.openPools} ${this.#filter.value}`;
    if (wanted !== this.#listed) this.#list(view.openPools);
    this.#listed = wanted;
    this.#filter.oninput = () => this.show(view, choice);

    const times = this.profile.threads.map(() => STATES.map(() => 0));
    for (const sample of this.profile.samples)
      if (choice.states[sample.state])
        times[sample.thread.index][sample.state] += widthOf(sample, view);
    /** The time of those that are shown, or else of all. @param {number[]} items */
    const stateTimes = (items) => {
      const shown = items.filter((item) => choice.threads[item]);
      return STATES.map((_, state) => sum(shown.length ? shown : items, (i) => times[i][state]));
    };
    this.switches.show(view.hiddenThreads, choice.threads, (items) =>
      duration(sum(stateTimes(items), Number)),
    );
    for (const [items, bar] of this.#bars)
      stateTimes(items).forEach((ns, state) => {
        /** @type {HTMLElement} */ (bar.children[state]).style.flexGrow = String(ns);
      });
  }
}
