// All that the reader has chosen to see. It is kept in the URL's fragment, so that a reload, a link
// and the Back button work. Its numbers are indexes of this page's tables.

/**
 * @typedef {object} Zoom
 * @property {boolean} bottomUp The shape of the tree in which it was made.
 * @property {boolean} byThread
 * @property {number[]} steps From the root.
 * @property {number[]} group The first step and the count of some narrow children, or nothing.
 *
 * @typedef {object} View
 * @property {string} search
 * @property {Zoom[]} zooms One made in another shape keeps its samples, and so carries over.
 * @property {boolean} bottomUp
 * @property {boolean} byThread
 * @property {boolean} hideIdle
 * @property {boolean} byChange
 * @property {boolean} baseWidths
 * @property {number[]} hiddenStates
 * @property {number[]} hiddenThreads
 * @property {number[]} openPools
 * @property {number[]} stretch From and to, in milliseconds, or nothing.
 */

const FLAGS = /** @type {const} */ (["bottomUp", "byThread", "hideIdle", "byChange", "baseWidths"]);
const SETS = /** @type {const} */ (["hiddenStates", "hiddenThreads", "openPools"]);
/** Keeps a made-up link from asking for an endless list. */
const LONGEST_SET = 1e6;

/** @param {string | null | undefined} text */
function parseNumbers(text) {
  return (text?.match(/\d+/g) ?? []).map(Number);
}

/** Such as "0-3.7". @param {number[]} numbers */
function formatSet(numbers) {
  const all = new Set(numbers);
  const starts = [...all].filter((number) => !all.has(number - 1)).sort((a, b) => a - b);
  const runs = starts.map((first) => {
    let last = first;
    while (all.has(last + 1)) last++;
    return last > first ? `${first}-${last}` : first;
  });
  return runs.join(".");
}

/** @param {string} text */
function parseSet(text) {
  const numbers = [];
  for (const [first, last = first] of text.split(".").map(parseNumbers))
    for (let each = first; each <= Math.min(last, LONGEST_SET); each++)
      if (numbers.length < LONGEST_SET) numbers.push(each);
  return numbers;
}

/** @param {Zoom} zoom */
function formatZoom({ bottomUp, byThread, steps, group }) {
  const shape = (bottomUp ? "b" : "") + (byThread ? "t" : "");
  return shape + steps.join(".") + (group.length ? `_${group.join(".")}` : "");
}

/** @param {string} text @returns {Zoom} */
function parseZoom(text) {
  const [steps, group] = text.split("_");
  const [bottomUp, byThread] = [text.includes("b"), text.includes("t")];
  return { bottomUp, byThread, steps: parseNumbers(steps), group: parseNumbers(group) };
}

/** Leaves out what is as usual. @param {View} view @param {View} usual */
function formatView(view, usual) {
  const fields = new URLSearchParams();
  if (view.search) fields.set("search", view.search);
  for (const flag of FLAGS) if (view[flag] !== usual[flag]) fields.set(flag, String(+view[flag]));
  for (const set of SETS) if (view[set].length) fields.set(set, formatSet(view[set]));
  if (view.stretch.length) fields.set("ms", view.stretch.join("-"));
  for (const zoom of view.zooms) fields.append("zoom", formatZoom(zoom));
  return `#${fields}`;
}

/** @param {string} fragment @param {View} usual @returns {View} */
function parseView(fragment, usual) {
  const fields = new URLSearchParams(fragment.slice(1));
  const view = { ...usual, search: fields.get("search") ?? "" };
  for (const flag of FLAGS) if (fields.has(flag)) view[flag] = fields.get(flag) === "1";
  for (const set of SETS) view[set] = parseSet(fields.get(set) ?? "");
  const [from, to] = parseNumbers(fields.get("ms"));
  view.stretch = from < to ? [from, to] : [];
  view.zooms = fields.getAll("zoom").map(parseZoom);
  return view;
}

/** @param {Zoom | undefined} zoom @param {View} view */
function fitsShape(zoom, view) {
  return zoom?.bottomUp === view.bottomUp && zoom.byThread === view.byThread;
}

/** The zooms that were made in other shapes than the view has now. @param {View} view */
function carriedZooms(view) {
  return fitsShape(view.zooms.at(-1), view) ? view.zooms.slice(0, -1) : view.zooms;
}

/** The time that sets a sample's width. @param {Sample} sample @param {{baseWidths: boolean}} view */
function widthOf(sample, view) {
  return view.baseWidths ? sample.baseNs : sample.ns;
}

/** @param {number[]} set @param {number} member */
function toggled(set, member) {
  return set.includes(member) ? set.filter((each) => each !== member) : [...set, member];
}
