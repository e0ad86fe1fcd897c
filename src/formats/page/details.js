// What the tooltip and the status line say about a box.

const MOST_SOURCE_LINES = 4;
const TOOLTIP_GAP = 16;
const KIND_NAMES = { [CODE]: "Total", [WAIT]: "Waited", [THREAD]: "Thread", [PROCESS]: "Process" };

/** @param {string} figure @param {(string | Node)[]} what */
function detail(figure, ...what) {
  return element("p", "", ...what, element("span", "figure", figure));
}

/** The lines of a function at which its time was spent, heaviest first.
 * @param {Tree} tree @param {Branch} branch */
function sourceLines(tree, branch) {
  if (kindOf(branch.step) !== CODE) return [];
  /** @type {Map<number, number>} */
  const frames = new Map();
  for (const sample of branch.samples) {
    const frame = tree.frameAt(sample, branch.level);
    frames.set(frame, (frames.get(frame) ?? 0) + tree.sizeOf(sample));
  }
  /** @type {Map<string, number>} */
  const lines = new Map();
  for (const [frame, size] of frames) {
    const source = tree.profile.frameSource(frame);
    if (source && size) lines.set(source, (lines.get(source) ?? 0) + size);
  }
  return [...lines].sort((a, b) => b[1] - a[1]);
}

/** @param {number} ns @param {number} baseNs */
function change(ns, baseNs) {
  const sign = ns < baseNs ? "−" : "+";
  const amount = Math.abs(ns - baseNs);
  return `${sign}${duration(amount)} · ${baseNs ? sign + percent(amount, baseNs) : "new"}`;
}

/** @param {Tree} tree @param {Box} box @param {Branch} zoom */
function timeDetails(tree, box, zoom) {
  const [branch] = box.branches;
  const size = sumOver(box, (each) => each.size);
  const kind = branch.parent && box.branches.length === 1 ? kindOf(branch.step) : CODE;
  const rows = [detail(timeAndShare(size, tree.root.size), KIND_NAMES[kind])];
  if (kindOf(branch.step) === CODE && box.branches.length === 1) {
    const own = branch.samples.filter((sample) => tree.endsAt(sample, branch));
    const ownSize = own.reduce((sum, sample) => sum + tree.sizeOf(sample), 0);
    rows.push(detail(timeAndShare(ownSize, tree.root.size), "Self"));
  }
  if (zoom.parent && branch.level > zoom.level)
    rows.push(detail(percent(size, zoom.size), "Of the zoom"));
  if (tree.profile.base) {
    const ns = sumOver(box, (each) => each.ns);
    const baseNs = sumOver(box, (each) => each.baseNs);
    rows.push(detail(`${duration(baseNs)} → ${duration(ns)}`, "Base → now"));
    rows.push(detail(change(ns, baseNs), "Change"));
  }
  return rows;
}

/** @param {Box} box */
function stateDetails(box) {
  const size = sumOver(box, (branch) => branch.size);
  return STATES.flatMap((name, state) => {
    const part = sumOver(box, (branch) => branch.stateSizes[state]);
    return part ? [detail(timeAndShare(part, size), swatch(state), name)] : [];
  });
}

/** @param {Tree} tree @param {Branch} branch */
function sourceDetails(tree, branch) {
  const lines = sourceLines(tree, branch);
  const rows = lines
    .slice(0, MOST_SOURCE_LINES)
    .map(([source, size]) => detail(percent(size, branch.size), element("code", "", source)));
  if (lines.length > rows.length)
    rows.push(detail(counted(lines.length - rows.length, "more line")));
  return rows;
}

/** @param {Tree} tree @param {Box | undefined} box @param {Branch} zoom */
function showDetails(tree, box, zoom) {
  const branches = box?.branches ?? [zoom];
  const size = branches.reduce((sum, branch) => sum + branch.size, 0);
  const title = tree.title(branches);
  byId("status").textContent = `${title} · ${timeAndShare(size, tree.root.size)}`;
  byId("tooltip").hidden = !box;
  if (!box) return;
  byId("tooltip").replaceChildren(
    element("h3", "", title),
    element("section", "", ...timeDetails(tree, box, zoom)),
    element("section", "", ...stateDetails(box)),
    element("section", "", ...(branches.length > 1 ? [] : sourceDetails(tree, branches[0]))),
  );
}

/** Beside the point, and if there is room, away from the frames that lead to it.
 * @param {number} x @param {number} y @param {boolean} bottomUp */
function placeTooltip(x, y, bottomUp) {
  const tooltip = byId("tooltip");
  /** @param {number} at @param {number} size @param {number} room */
  const beside = (at, size, room) =>
    at + TOOLTIP_GAP + size < room ? at + TOOLTIP_GAP : Math.max(at - TOOLTIP_GAP - size, 0);
  const left = beside(x, tooltip.offsetWidth, innerWidth);
  const above = y - TOOLTIP_GAP - tooltip.offsetHeight;
  const top = !bottomUp && above >= 0 ? above : beside(y, tooltip.offsetHeight, innerHeight);
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

/** The branch and those that lead to it, as lines of text. @param {Tree} tree @param {Branch} branch */
function stackText(tree, branch) {
  const [, ...lineage] = branch.lineage();
  const heaviest = branch.samples.reduce((a, b) => (tree.sizeOf(b) > tree.sizeOf(a) ? b : a));
  const lines = lineage.map((each) => {
    const isCode = kindOf(each.step) === CODE;
    const source = isCode ? tree.profile.frameSource(tree.frameAt(heaviest, each.level)) : "";
    return `${tree.title([each])}  ${source}`.trimEnd();
  });
  return (tree.shape.bottomUp ? lines : lines.reverse()).join("\n");
}
