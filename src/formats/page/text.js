// Figures as text, and text as elements. Names reach the page through these and the canvas alone,
// never as markup.

/** From how many nanoseconds, the unit's size, its most decimals and its name. */
const UNITS = /** @type {const} */ ([
  [48 * 3600e9, 24 * 3600e9, 1, "days"],
  [2 * 3600e9, 3600e9, 1, "h"],
  [600e9, 60e9, 0, "min"],
  [1e9, 1e9, 2, "s"],
  [1e6, 1e6, 1, "ms"],
  [0, 1e3, 0, "µs"],
]);

/** @param {number} ns */
function duration(ns) {
  const [, size, most, name] = UNITS.find(([from]) => Math.abs(ns) >= from) ?? UNITS[0];
  const value = Math.abs(ns / size);
  const decimals = value < 10 ? 2 : value < 100 ? 1 : 0;
  return ns ? `${(ns / size).toFixed(Math.min(decimals, most))} ${name}` : "0 s";
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** @param {number} ns @param {number} wholeNs */
function timeAndShare(ns, wholeNs) {
  return `${duration(ns)} · ${percent(ns, wholeNs)}`;
}

/** @param {number} ns @param {number} baseNs */
function change(ns, baseNs) {
  const sign = ns < baseNs ? "−" : "+";
  const amount = Math.abs(ns - baseNs);
  const relative = !ns ? "gone" : baseNs ? sign + percent(amount, baseNs) : "new";
  return `${sign}${duration(amount)} · ${relative}`;
}

/** @template Item @param {Item[]} items @param {(item: Item) => number} value */
function sum(items, value) {
  let total = 0;
  for (const item of items) total += value(item);
  return total;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** How many threads a pool has, if several. @param {number} count */
function times(count) {
  return count > 1 ? `×${count.toLocaleString("en")}` : "";
}

/** A function's name, then ever shorter forms: with no parameters, and with fewer scopes.
 * @param {string} name */
function abbreviations(name) {
  if (!name.includes("::")) return [name];
  let [bare, depth] = ["", 0];
  for (const [token] of name.matchAll(/operator(?:\(\)|[-<>=]+)|->|[^]/g)) {
    if (token === "<" || token === "(") depth++;
    else if (depth && (token === ">" || token === ")")) depth--;
    else if (!depth) bare += token;
  }
  const scopes = bare.split("::").filter(Boolean);
  return [name, ...[3, 2, 1].map((count) => scopes.slice(-count).join("::") || name)];
}

/** A wait, then only what is waited for, then a path's last part. @param {string} wait */
function waitAbbreviations(wait) {
  const [first] = wait.split(" ");
  if (first === "queued" || first === "throttled") return [wait, first];
  const object = wait.replace(/^\w+ ((in|for|from|to|by) )?/, "");
  return [wait, object, object.replace(/^\/.*\/(?=.)/, "")];
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} className @param {() => void} action @param {(string | Node)[]} children */
function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.onclick = action;
  return made;
}

/** Sizes a canvas for the screen, which also clears it.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** One of the theme's colours. @param {string} name */
function colourOf(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

/** @param {number} state */
function swatch(state) {
  const made = element("span", "swatch");
  made.style.background = `var(--${STATES[state]})`;
  return made;
}
