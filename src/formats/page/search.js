// Which names of a tree match what was typed, and how much time they hold.

/** Text in any case, or a /regular expression/. @param {string} query */
function patternOf(query) {
  const expression = /^\/(.+)\/$/.exec(query)?.[1];
  return new RegExp(expression ?? query.replace(/[^\w\s]/g, "\\$&"), "i");
}

class Search {
  /** Throws a SyntaxError for a bad expression. @param {Tree} tree @param {string} query */
  constructor(tree, query) {
    const pattern = patternOf(query);
    this.tree = tree;
    this.names = Uint8Array.from(tree.profile.strings, (name) => Number(pattern.test(name)));
    /** @type {Map<Sample, number>} The deepest level that matches, for samples that have one. */
    this.levels = new Map();
    for (const sample of tree.root.samples) {
      let level = tree.pathLength(sample);
      while (level && !this.matches(tree.stepAt(sample, level))) level--;
      if (level) this.levels.set(sample, level);
    }
  }

  /** @param {number} step */
  matches(step) {
    return step !== NO_STEP && this.names[nameOf(step)] === 1;
  }

  /** The time of the branch that has a match at this level or beyond. A sample counts once.
   * @param {Branch} branch @param {number} level */
  sizeFrom(branch, level) {
    let size = 0;
    for (const sample of branch.samples)
      if ((this.levels.get(sample) ?? 0) >= level) size += this.tree.sizeOf(sample);
    return size;
  }

  /** The match that is reached by going where most of the matched time is. */
  heaviest() {
    let branch = this.tree.root;
    while (!this.matches(branch.step)) {
      let best;
      let bestSize = 0;
      for (const child of this.tree.children(branch)) {
        const size = this.sizeFrom(child, child.level);
        if (size > bestSize) [best, bestSize] = [child, size];
      }
      if (!best) return undefined;
      branch = best;
    }
    return branch;
  }
}
