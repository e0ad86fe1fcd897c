// What the tooltip and the status line say about a box.

const MOST_SOURCE_LINES = 4;
const TOOLTIP_GAP = 16;
const MOST_HOLDER_FRAMES = 12;
const KIND_NAMES = ["Total", "Time", "Others waited", "Thread", "Threads", "Process"];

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

/** @param {Tree} tree @param {Box} box @param {Branch} zoom */
function timeDetails(tree, box, zoom) {
  const [branch] = box.branches;
  const size = sum(box.branches, (each) => each.size);
  const kind = branch.parent && box.branches.length === 1 ? kindOf(branch.step) : CODE;
  const rows = [detail(timeAndShare(size, tree.root.size), KIND_NAMES[kind])];
  if (kindOf(branch.step) === CODE && box.branches.length === 1) {
    const own = branch.samples.filter((sample) => tree.endsAt(sample, branch));
    const ownSize = sum(own, (sample) => tree.sizeOf(sample));
    rows.push(detail(timeAndShare(ownSize, tree.root.size), "Self"));
  }
  if (zoom !== tree.root && branch.level > zoom.level)
    rows.push(detail(percent(size, zoom.size), "Of the zoom"));
  if (tree.profile.base) {
    const ns = sum(box.branches, (each) => each.ns);
    const baseNs = sum(box.branches, (each) => each.baseNs);
    rows.push(detail(`${duration(baseNs)} → ${duration(ns)}`, "Base → now"));
    rows.push(detail(change(ns, baseNs), "Change"));
  }
  return rows;
}

/** @param {Box} box */
function stateDetails(box) {
  const size = sum(box.branches, (branch) => branch.size);
  return STATES.flatMap((name, state) => {
    const part = sum(box.branches, (branch) => branch.stateSizes[state]);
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

/** The holder's heaviest stack, leaf first. @param {Tree} tree @param {Branch} branch */
function holderDetails(tree, branch) {
  /** @type {Map<number, number>} */
  const stacks = new Map();
  for (const sample of branch.samples)
    stacks.set(sample.holderStack, (stacks.get(sample.holderStack) ?? 0) + tree.sizeOf(sample));
  const [[stack, size]] = [...stacks].sort((a, b) => b[1] - a[1]);
  if (!stack) return [];
  const frames = tree.profile.strings[stack].split(";").reverse().slice(0, MOST_HOLDER_FRAMES);
  return [
    detail(percent(size, branch.size), "The holder's stack"),
    ...frames.map((name) => element("p", "", element("code", "", name))),
  ];
}

/** @param {Tree} tree @param {Branch[]} branches */
function lastDetails(tree, [branch, ...others]) {
  if (others.length) return [];
  const kind = kindOf(branch.step);
  if (kind === HOLDER) return holderDetails(tree, branch);
  if (kind === POOL && tree.profile.pools[indexOf(branch.step)].threads.length > 1)
    return [detail("o, or a second click", "Open or close its threads")];
  return sourceDetails(tree, branch);
}

/** @param {Tree} tree @param {Box | undefined} box @param {Branch} zoom */
function showDetails(tree, box, zoom) {
  const branches = box?.branches ?? [zoom];
  const size = sum(branches, (branch) => branch.size);
  const title = tree.title(branches);
  byId("status").textContent = `${title} · ${timeAndShare(size, tree.root.size)}`;
  byId("tooltip").hidden = !box;
  if (!box) return;
  byId("tooltip").replaceChildren(
    element("h3", "", title),
    element("section", "", ...timeDetails(tree, box, zoom)),
    element("section", "", ...stateDetails(box)),
    element("section", "", ...lastDetails(tree, branches)),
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
