// Lays a tree out in boxes, and paints them.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1.5;
const NARROWEST_LABEL = 12;
const RUNS_IN_A_GROUP = 8;
const LABEL_MARGIN = 5;
const FADED = 0.25;
/** A change of this part of a frame's time gets the full colour. */
const FULL_CHANGE = 0.5;

/**
 * @typedef {object} Box One branch, or a run of siblings too narrow to draw apart.
 * @property {Branch[]} branches
 * @property {number} x
 * @property {number} width
 */

/** The boxes of each level, from left to right.
 * @param {Tree} tree @param {Branch} zoom @param {number} width @returns {Box[][]} */
function layOut(tree, zoom, width) {
  if (!zoom.size) return [];
  const scale = width / zoom.size;
  const rows = zoom.lineage().map((branch) => [{ branches: [branch], x: 0, width }]);
  for (;;) {
    const row = rows[rows.length - 1]
      .filter((parent) => parent.branches[0].size * scale >= NARROWEST_BOX)
      .flatMap((parent) => childBoxes(tree, parent, scale));
    if (!row.length) return rows;
    rows.push(row);
  }
}

/** The parent's own time leaves gaps, placed so that each child stands on its state's colour.
 * @param {Tree} tree @param {Box} parent @param {number} scale */
function childBoxes(tree, { branches: [parent], x: left, width }, scale) {
  // Or a group of very many would open into itself again.
  const widestRun = parent.isGroup ? width / RUNS_IN_A_GROUP : Infinity;
  const children = tree.children(parent);
  let spare = children.reduce((size, child) => size - child.size, parent.size);
  let at = 0;
  /** @type {Box[]} */
  const boxes = [];
  /** @type {Box | undefined} */
  let run;
  for (const child of children) {
    const state = child.mainState();
    const gap = Math.min(parent.sizeBefore(state) - child.sizeBefore(state) - at, spare);
    const narrow = child.size * scale < NARROWEST_BOX;
    if (!run || !narrow || run.branches[0].mainState() !== state || run.width >= widestRun) {
      if (gap > 0) [at, spare] = [at + gap, spare - gap];
      run = { branches: [], x: left + at * scale, width: 0 };
      boxes.push(run);
    }
    run.branches.push(child);
    run.width += child.size * scale;
    at += child.size;
    if (!narrow) run = undefined;
  }
  return boxes;
}

/** Paints one picture. */
class Painter {
  /** @param {CanvasRenderingContext2D} context @param {Scene} scene */
  constructor(context, scene) {
    const { fontFamily } = getComputedStyle(document.body);
    this.context = context;
    this.scene = scene;
    this.stateColours = STATES.map(colourOf);
    this.paper = colourOf("paper");
    this.text = colourOf("text");
    this.ink = colourOf("ink");
    this.less = colourOf("less");
    this.same = colourOf("same");
    this.more = colourOf("more");
    this.fonts = {
      code: `12px ${fontFamily}`,
      wait: `italic 12px ${fontFamily}`,
      owner: `bold 12px ${fontFamily}`,
    };
    context.textBaseline = "middle";
  }

  /** @param {Box} box @param {number} y */
  paint(box, y) {
    const { context } = this;
    const [branch] = box.branches;
    const x = snap(box.x);
    const width = Math.max(snap(box.x + box.width) - x - (box.width > 3 ? 1 : 0), 0.5);
    const faded = this.#isFaded(box);
    const isRun = box.branches.length > 1;
    const kind = branch.parent ? kindOf(branch.step) : POOL;
    const isWait = (kind === WAIT || kind === HOLDER) && !isRun;

    this.#fill(box, x, y, width);
    context.fillStyle = this.paper;
    if (isWait && width > 4) {
      context.globalAlpha = 0.72;
      context.fillRect(x + 1, y + 1, width - 2, ROW_HEIGHT - 3);
    }
    if (faded || isRun) {
      context.globalAlpha = faded ? 1 - FADED : 0.4;
      context.fillRect(x, y, width, ROW_HEIGHT - 1);
    }
    if (width >= NARROWEST_LABEL) {
      context.globalAlpha = faded ? 0.7 : 1;
      context.fillStyle = faded || isWait || isRun ? this.text : this.ink;
      context.font =
        isRun || isWait ? this.fonts.wait : kind === CODE ? this.fonts.code : this.fonts.owner;
      const title = this.scene.tree.title(box.branches);
      const labels = isWait ? waitAbbreviations(title) : abbreviations(title);
      const margin = Math.min(LABEL_MARGIN, width / 8);
      context.fillText(this.#fit(labels, width - 2 * margin), x + margin, y + ROW_HEIGHT / 2);
    }
    context.globalAlpha = 1;
  }

  /** A narrow box stands for all that lies beyond it, so a match there lights it. @param {Box} box */
  #isFaded({ branches, width }) {
    const { search } = this.scene;
    if (!search) return branches[0].level < this.scene.zoom.level;
    if (branches.length === 1 && width >= NARROWEST_BOX) return !search.matches(branches[0]);
    return !branches.some((branch) => search.sizeFrom(branch, branch.level));
  }

  /** @param {Box} box @param {number} x @param {number} y @param {number} width */
  #fill(box, x, y, width) {
    const { context } = this;
    if (this.scene.byChange) {
      const ns = sum(box.branches, (branch) => branch.ns);
      const baseNs = sum(box.branches, (branch) => branch.baseNs);
      context.fillStyle = this.same;
      context.fillRect(x, y, width, ROW_HEIGHT - 1);
      context.globalAlpha = Math.min(Math.abs(ns - baseNs) / Math.max(ns, baseNs) / FULL_CHANGE, 1);
      context.fillStyle = ns > baseNs ? this.more : this.less;
      context.fillRect(x, y, width, ROW_HEIGHT - 1);
      return;
    }
    const scale = width / sum(box.branches, (branch) => branch.size);
    this.stateColours.forEach((colour, state) => {
      const part = scale * sum(box.branches, (branch) => branch.stateSizes[state]);
      if (!part) return;
      context.fillStyle = colour;
      context.fillRect(x, y, part, ROW_HEIGHT - 1);
      x += part;
    });
  }

  /** The first label that fits, or the start of the last.
   * @param {string[]} labels @param {number} width */
  #fit(labels, width) {
    const label =
      labels.find((text) => this.context.measureText(text).width <= width) ??
      labels[labels.length - 1];
    let length = Math.min(label.length, Math.floor(width / 3));
    while (length > 1 || length === label.length) {
      const text = length < label.length ? `${label.slice(0, length)}…` : label;
      const excess = this.context.measureText(text).width / width;
      if (excess <= 1) return text;
      length = Math.min(length - 1, Math.ceil(length / excess));
    }
    return "";
  }
}

/** To a whole pixel of the screen, for sharp edges. @param {number} x */
function snap(x) {
  return Math.round(x * devicePixelRatio) / devicePixelRatio;
}
