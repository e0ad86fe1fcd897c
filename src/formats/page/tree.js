// The call tree of the chosen samples. A branch is split only when somebody looks at it, so the
// cost follows what is on the screen, not the number of frames in the profile.

// A step of a sample's path is a name and one of these kinds, in one number.
const [CODE, WAIT, THREAD, PROCESS] = [0, 1, 2, 3];
const NO_STEP = -1;

/** @param {number} name @param {number} kind */
const stepOf = (name, kind) => name * 4 + kind;
/** @param {number} step */
const nameOf = (step) => step >> 2;
/** @param {number} step */
const kindOf = (step) => step & 3;

/** @typedef {{bottomUp: boolean, byThread: boolean, baseWidths: boolean}} Shape */

class Branch {
  /** @type {Sample[]} */
  samples = [];
  ns = 0;
  baseNs = 0;
  /** The time that sets its width, and that time by state. */
  size = 0;
  stateSizes = [0, 0, 0, 0];
  /** @type {Branch[] | undefined} */
  children = undefined;
  /** @type {number | undefined} */
  #threadCount;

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

  threadCount() {
    this.#threadCount ??= new Set(
      this.samples.map((each) => each.ns && each.tid).filter(Boolean),
    ).size;
    return this.#threadCount;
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

class Tree {
  /** @param {Profile} profile @param {Sample[]} samples @param {Shape} shape */
  constructor(profile, samples, shape) {
    this.profile = profile;
    this.shape = shape;
    /** How many steps of a path say whose it is. They come first, either way up. */
    this.ownerSteps = shape.byThread ? (profile.manyProcesses ? 2 : 1) : 0;
    this.root = new Branch(undefined, NO_STEP);
    for (const sample of samples) this.#add(this.root, sample);
  }

  /** @param {{ns: number, baseNs: number}} item */
  sizeOf(item) {
    return this.shape.baseWidths ? item.baseNs : item.ns;
  }

  /** @param {Sample} sample */
  pathLength(sample) {
    return this.ownerSteps + sample.depth + (sample.wait ? 1 : 0);
  }

  /** How far from the leaf frame a path is at this level; -1 at the wait.
   * @param {Sample} sample @param {number} level */
  #fromLeaf(sample, level) {
    const index = level - 1 - this.ownerSteps;
    return this.shape.bottomUp ? index - (sample.wait ? 1 : 0) : sample.depth - 1 - index;
  }

  /** For a level at which the sample's step is CODE. @param {Sample} sample @param {number} level */
  frameAt(sample, level) {
    return this.profile.stacks[sample.leaf - this.#fromLeaf(sample, level)];
  }

  /** @param {Sample} sample @param {number} level */
  stepAt(sample, level) {
    if (level > this.pathLength(sample)) return NO_STEP;
    if (level < this.ownerSteps) return stepOf(sample.pool.process, PROCESS);
    if (level === this.ownerSteps) return stepOf(sample.pool.name, THREAD);
    if (this.#fromLeaf(sample, level) < 0) return stepOf(sample.wait, WAIT);
    return stepOf(this.profile.frameName(this.frameAt(sample, level)), CODE);
  }

  /** Whether the branch is where this sample's time was spent.
   * @param {Sample} sample @param {Branch} branch */
  endsAt(sample, branch) {
    return this.#fromLeaf(sample, branch.level) === 0;
  }

  /** What to call a branch, or a run of them. @param {Branch[]} branches */
  title(branches) {
    const { parent, step } = branches[0];
    if (branches.length > 1) return counted(branches.length, "narrow frame");
    if (!parent) return "all";
    const name = this.profile.strings[nameOf(step)] || "(unnamed)";
    return kindOf(step) === THREAD ? `${name} ${times(branches[0].threadCount())}`.trim() : name;
  }

  /** Ordered by state, as the colours within a box are, and then widest first.
   * @param {Branch} branch */
  children(branch) {
    branch.children ??= this.#split(branch)
      .filter((child) => child.size > 0)
      .sort((a, b) => a.mainState() - b.mainState() || b.size - a.size);
    return branch.children;
  }

  /** As far along these steps from the root as the tree goes. @param {number[]} steps */
  follow(steps) {
    let branch = this.root;
    for (const step of steps) {
      const child = this.children(branch).find((each) => each.step === step);
      if (!child) break;
      branch = child;
    }
    return branch;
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
