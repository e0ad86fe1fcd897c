// The side panel's lists of states and threads, which choose the samples to show.

/** More rows than this make the page slow; the rest are reached by name. */
const MOST_POOL_ROWS = 200;
const FEW_POOLS = 12;

/** A checkbox for each of some items, with a button to show that one alone. @template Item */
class Switches {
  /** @type {Set<Item>} */
  off = new Set();
  /** @type {Map<Item, HTMLInputElement>} */
  #boxes = new Map();

  /** @param {Item[]} items @param {() => void} onChange */
  constructor(items, onChange) {
    this.items = items;
    this.onChange = onChange;
  }

  /** @param {Item[]} items @param {boolean} on */
  set(items, on) {
    for (const item of items) this.off[on ? "delete" : "add"](item);
    for (const [item, box] of this.#boxes) box.checked = !this.off.has(item);
    this.onChange();
  }

  /** @param {Item} item @param {string} figure @param {Node[]} what */
  row(item, figure, ...what) {
    const box = element("input", "");
    box.type = "checkbox";
    box.checked = !this.off.has(item);
    box.onchange = () => this.set([item], box.checked);
    this.#boxes.set(item, box);
    const only = element("button", "", "only");
    only.onclick = () => {
      this.off = new Set(this.items);
      this.set([item], true);
    };
    return element("label", "", box, ...what, only, element("span", "figure", figure));
  }
}

/** @param {Pool[]} pools @param {() => void} onChange */
function stateSwitches(pools, onChange) {
  const switches = new Switches([...STATES.keys()], onChange);
  const stateNs = STATES.map((_, state) => pools.reduce((ns, pool) => ns + pool.stateNs[state], 0));
  const wholeNs = stateNs.reduce((a, b) => a + b);
  STATES.forEach((name, state) => {
    const share = percent(stateNs[state], wholeNs);
    const row = switches.row(state, share, swatch(state), element("span", "name", name));
    row.title = `${duration(stateNs[state])} ${name}`;
    row.dataset.key = String(state + 1);
    byId("states").append(row);
  });
  return switches;
}

/** @param {Pool} pool */
function stateBar(pool) {
  const parts = pool.stateNs.map((ns, state) => {
    const part = element("span", "");
    part.style.width = `${(100 * ns) / pool.ns}%`;
    part.style.background = `var(--${STATES[state]})`;
    return part;
  });
  return element("div", "bar", ...parts);
}

/** @param {Profile} profile @param {Pool} pool */
function poolTitle({ strings, manyProcesses }, pool) {
  const name = strings[pool.name] || "(unnamed)";
  return manyProcesses && pool.process !== pool.name ? `${strings[pool.process]}: ${name}` : name;
}

/** The busiest come first. @param {Profile} profile @param {() => void} onChange */
function poolSwitches(profile, onChange) {
  const pools = [...profile.pools.values()];
  pools.sort((a, b) => b.stateNs[RUNNING] - a.stateNs[RUNNING] || b.ns - a.ns);
  const switches = new Switches(pools, onChange);
  const filter = inputById("pool-filter");
  const found = () => {
    const text = filter.value.trim().toLowerCase();
    return pools.filter((pool) => poolTitle(profile, pool).toLowerCase().includes(text));
  };
  /** @param {Pool} pool */
  const rowOf = (pool) => {
    const name = element("span", "name", poolTitle(profile, pool));
    const count = element("span", "count", times(pool.tids.size));
    const row = switches.row(pool, duration(pool.ns), name, count);
    row.title = poolTitle(profile, pool);
    return element("div", "", row, stateBar(pool));
  };
  const list = () => {
    const listed = found();
    const more = listed.length - MOST_POOL_ROWS;
    byId("pools").replaceChildren(...listed.slice(0, MOST_POOL_ROWS).map(rowOf));
    byId("more-pools").textContent = more > 0 ? `and ${more.toLocaleString("en")} more` : "";
  };
  filter.hidden = pools.length <= FEW_POOLS;
  filter.oninput = list;
  byId("all-pools").onclick = () => switches.set(found(), true);
  byId("no-pools").onclick = () => switches.set(found(), false);
  list();
  return switches;
}
