// The call tree of the chosen samples. A branch is split only when somebody looks at it, so the
// cost follows what is on the screen, not the number of frames in the profile.

// A step of a sample's path is one of these kinds and an index, in one number. The index is of the
// profile's threads, its pools, or else its strings.
const [CODE, WAIT, HOLDER, THREAD, POOL, PROCESS] = [0, 1, 2, 3, 4, 5];
const NO_STEP = -1;

/** @param {number} index @param {number} kind */
const stepOf = (index, kind) => index * 8 + kind;
/** @param {number} step */
const indexOf = (step) => step >> 3;
/** @param {number} step */
const kindOf = (step) => step & 7;

/**
 * @typedef {object} Shape
 * @property {boolean} bottomUp
 * @property {boolean} byThread
 * @property {boolean} baseWidths
 * @property {number[]} openPools Their threads get a level of their own.
 */

class Branch {
  /** @type {Sample[]} */
  samples = [];
  ns = 0;
  baseNs = 0;
  /** The time that sets its width, and that time by state. */
  size = 0;
  stateSizes = [0, 0, 0, 0, 0, 0, 0, 0];
  /** @type {Branch[] | undefined} */
  children = undefined;
  /** Whether it stands for only some of its frame's children, which were too narrow to draw. */
  isGroup = false;
  /** @type {string | undefined} */
  name = undefined;

  /** @param {Branch | undefined} parent @param {number} step */
  constructor(parent, step) {
    this.parent = parent;
    this.step = step;
    /** @type {number} The root's is 0. */
    this.level = parent ? parent.level + 1 : 0;
  }

  /** From the root to this branch. */
  lineage() {
    /** @type {Branch[]} */
    const branches = [this];
    for (let each = this.parent; each; each = each.parent) branches.push(each);
    return branches.reverse();
  }

  /** Where a state's colour starts in its box. @param {number} state */
  sizeBefore(state) {
    let size = 0;
    for (let earlier = 0; earlier < state; earlier++) size += this.stateSizes[earlier];
    return size;
  }

  mainState() {
    const sizes = this.stateSizes;
    let main = 0;
    for (let state = 1; state < sizes.length; state++) if (sizes[state] > sizes[main]) main = state;
    return main;
  }
}

/** @param {Sample} sample */
function stepsPastLeaf(sample) {
  return sample.holder ? 2 : sample.wait ? 1 : 0;
}

class Tree {
  /** @param {Profile} profile @param {Sample[]} samples @param {Shape} shape
   * @param {string} name What to call its root. */
  constructor(profile, samples, shape, name) {
    this.profile = profile;
    this.shape = shape;
    this.name = name;
    this.poolLevel = shape.byThread ? (profile.manyProcesses ? 2 : 1) : 0;
    const open = new Set(shape.byThread ? shape.openPools : []);
    /** For each thread, how many steps of a path say whose it is. They come first, either way up. */
    this.ownerSteps = Uint8Array.from(
      profile.threads,
      ({ pool }) => this.poolLevel + Number(open.has(pool.index) && pool.threads.length > 1),
    );
    this.root = new Branch(undefined, NO_STEP);
    for (const sample of samples) this.#add(this.root, sample);
  }

  /** @param {Sample} sample */
  sizeOf(sample) {
    return widthOf(sample, this.shape);
  }

  /** @param {Sample} sample */
  pathLength(sample) {
    return this.ownerSteps[sample.thread.index] + sample.depth + stepsPastLeaf(sample);
  }

  /** How far from the leaf frame a path is at this level; -1 at the wait, and -2 at its holder.
   * @param {Sample} sample @param {number} level */
  #fromLeaf(sample, level) {
    const index = level - 1 - this.ownerSteps[sample.thread.index];
    return this.shape.bottomUp ? index - stepsPastLeaf(sample) : sample.depth - 1 - index;
  }

  /** For a level at which the sample's step is CODE. @param {Sample} sample @param {number} level */
  frameAt(sample, level) {
    return this.profile.stacks[sample.leaf - this.#fromLeaf(sample, level)];
  }

  /** @param {Sample} sample @param {number} level */
  stepAt(sample, level) {
    if (level > this.pathLength(sample)) return NO_STEP;
    const { thread } = sample;
    if (level <= this.ownerSteps[thread.index]) {
      if (level < this.poolLevel) return stepOf(thread.pool.process, PROCESS);
      return level > this.poolLevel
        ? stepOf(thread.index, THREAD)
        : stepOf(thread.pool.index, POOL);
    }
    const fromLeaf = this.#fromLeaf(sample, level);
    if (fromLeaf < 0)
      return fromLeaf < -1 ? stepOf(sample.holder, HOLDER) : stepOf(sample.wait, WAIT);
    return stepOf(this.profile.frameName(this.profile.stacks[sample.leaf - fromLeaf]), CODE);
  }

  /** Whether the branch is where this sample's time was spent.
   * @param {Sample} sample @param {Branch} branch */
  endsAt(sample, branch) {
    return this.#fromLeaf(sample, branch.level) === 0;
  }

  /** What to call a branch, or a run of them. @param {Branch[]} branches */
  title(branches) {
    if (branches.length > 1) return counted(branches.length, "narrow frame");
    const [branch] = branches;
    const name = (branch.name ??= this.#nameOf(branch));
    return branch.isGroup ? `${counted(this.children(branch).length, "frame")} of ${name}` : name;
  }

  /** @param {Branch} branch */
  #nameOf({ parent, step, samples }) {
    const { strings, threads, pools } = this.profile;
    if (!parent) return this.name;
    if (kindOf(step) === THREAD) return threadTitle(threads[indexOf(step)]);
    if (kindOf(step) !== POOL) return strings[indexOf(step)] || "(unnamed)";
    return poolTitle(pools[indexOf(step)], new Set(samples.map((each) => each.thread)));
  }

  /** Ordered by state, as the colours within a box are, and then widest first.
   * @param {Branch} branch */
  children(branch) {
    branch.children ??= this.#split(branch)
      .filter((child) => child.size > 0)
      .sort((a, b) => a.mainState() - b.mainState() || b.size - a.size);
    return branch.children;
  }

  /** The zoom that shows a branch, or a run of siblings. @param {Branch[]} branches @returns {Zoom} */
  zoomFor(branches) {
    const [, ...steps] = branches[0].lineage().map((each) => each.step);
    const group = branches.length > 1 ? [...steps.splice(-1), branches.length] : [];
    return { bottomUp: this.shape.bottomUp, byThread: this.shape.byThread, steps, group };
  }

  /** As far along the zoom's steps as the tree goes. @param {Zoom} zoom */
  follow({ steps, group: [first, count] }) {
    let branch = this.root;
    for (const step of steps) {
      const child = this.children(branch).find((each) => each.step === step);
      if (!child) return branch;
      branch = child;
    }
    const from = this.children(branch).findIndex((each) => each.step === first);
    if (from < 0 || !count) return branch;
    const group = new Branch(branch.parent, branch.step);
    group.isGroup = true;
    group.children = this.children(branch).slice(from, from + count);
    for (const child of group.children)
      for (const sample of child.samples) this.#add(group, sample);
    return group;
  }

  /** @param {Branch} branch */
  #split(branch) {
    /** @type {Map<number, Branch>} */
    const children = new Map();
    /** @type {Branch | undefined} */
    let child;
    for (const sample of branch.samples) {
      const step = this.stepAt(sample, branch.level + 1);
      if (step === NO_STEP) continue;
      if (child?.step !== step) child = children.get(step);
      if (!child) children.set(step, (child = new Branch(branch, step)));
      this.#add(child, sample);
    }
    return [...children.values()];
  }

  /** @param {Branch} branch @param {Sample} sample */
  #add(branch, sample) {
    const size = this.sizeOf(sample);
    branch.samples.push(sample);
    branch.ns += sample.ns;
    branch.baseNs += sample.baseNs;
    branch.size += size;
    branch.stateSizes[sample.state] += size;
  }
}
