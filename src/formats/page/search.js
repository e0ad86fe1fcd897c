// Which parts of a tree match what was typed, and how much time they hold.

class Query {
  /** Text in any case, or a /regular expression/, which may have flags. Throws a SyntaxError for
   * a bad one. @param {Profile} profile @param {string} text */
  constructor(profile, text) {
    const expression = /^\/(.+)\/[gimsu]*$/.exec(text)?.[1];
    const pattern = new RegExp(expression ?? text.replace(/[^\w\s]/g, "\\$&"), "i");
    /** @param {string} name */
    const test = (name) => Number(pattern.test(name));
    this.names = Uint8Array.from(profile.strings, test);
    this.pools = Uint8Array.from(profile.pools, (pool) => test(pool.name));
    this.threads = Uint8Array.from(profile.threads, (thread) =>
      /^\d+$/.test(text) ? Number(String(thread.tid) === text) : test(thread.name),
    );
    this.frames = this.#findFiles(profile, text, pattern);
    this.findsAny =
      this.threads.includes(1) ||
      this.frames.some((found, frame) => found || this.names[profile.frameName(frame)]);
    /** The pools that must open for their matches to show. */
    this.poolsToOpen = profile.pools
      .filter(({ threads }) => threads.length > 1)
      .filter(
        ({ index, threads }) => !this.pools[index] && threads.some((t) => this.threads[t.index]),
      )
      .map((pool) => pool.index);
  }

  /** "main" means a function and not main.c, so part of a path matches only if no function does.
   * @param {Profile} profile @param {string} text @param {RegExp} pattern */
  #findFiles(profile, text, pattern) {
    const frames = new Uint8Array(profile.frames.length / FRAME_WORDS);
    const hasFunction = frames.some((_, frame) => this.names[profile.frameName(frame)]);
    const ending = `/${text.replace(/^\//, "").toLowerCase()}`;
    const hasLine = /:\d+$/.test(text);
    const files = profile.strings.map((file) =>
      hasFunction ? `/${file.toLowerCase()}`.endsWith(ending) : pattern.test(file),
    );
    return frames.map((_, frame) => {
      if (!profile.frameFile(frame)) return 0;
      if (!hasLine) return Number(files[profile.frameFile(frame)]);
      return Number(`/${profile.frameSource(frame).toLowerCase()}`.endsWith(ending));
    });
  }
}

class Search {
  /** @param {Tree} tree @param {Query} query */
  constructor(tree, query) {
    this.tree = tree;
    this.query = query;
    this.hasFiles = query.frames.includes(1);
    /** @type {Map<Sample, number>} The deepest level that matches, for samples that have one. */
    this.levels = new Map();
    for (const sample of tree.root.samples) {
      let level = tree.pathLength(sample);
      while (level && !this.#matchesAt(sample, level)) level--;
      if (level) this.levels.set(sample, level);
    }
  }

  /** @param {Sample} sample @param {number} level */
  #matchesAt(sample, level) {
    const { query, tree } = this;
    const step = tree.stepAt(sample, level);
    const kind = kindOf(step);
    const { index, pool } = sample.thread;
    if (kind === THREAD || (kind === POOL && pool.threads.length === 1))
      return query.threads[index];
    if (kind === POOL) return query.pools[pool.index];
    if (query.names[indexOf(step)]) return 1;
    return this.hasFiles && kind === CODE ? query.frames[tree.frameAt(sample, level)] : 0;
  }

  /** @param {Branch} branch */
  matches({ samples, level }) {
    const tried = this.hasFiles ? samples : samples.slice(0, 1);
    return level > 0 && tried.some((sample) => this.#matchesAt(sample, level));
  }

  /** The branch's samples that have a match at this level or beyond.
   * @param {Branch} branch @param {number} level */
  samplesFrom(branch, level) {
    return branch.samples.filter((sample) => (this.levels.get(sample) ?? 0) >= level);
  }

  /** @param {Branch} branch @param {number} level */
  sizeFrom(branch, level) {
    return sum(this.samplesFrom(branch, level), (sample) => this.tree.sizeOf(sample));
  }

  /** The widest match beyond this branch. @param {Branch} from */
  heaviest(from) {
    /** @type {Branch | undefined} */
    let best;
    /** No match at or beyond a branch is wider than its bound. */
    const untried = [{ branch: from, bound: Infinity }];
    for (let next; (next = untried.pop());) {
      const { branch, bound } = next;
      if (bound <= (best?.size ?? 0)) continue;
      if (branch !== from && this.matches(branch)) {
        best = branch;
        continue;
      }
      const children = this.tree
        .children(branch)
        .map((child) => ({ branch: child, bound: this.sizeFrom(child, child.level) }));
      for (const child of children.sort((a, b) => a.bound - b.bound)) untried.push(child);
    }
    return best;
  }

  /** What to say of the matches in a zoom. @param {Branch} zoom */
  describe(zoom) {
    const { tree } = this;
    const isZoomed = zoom !== tree.root;
    const samples = this.samplesFrom(zoom, 1);
    const [ns, baseNs] = [sum(samples, (each) => each.ns), sum(samples, (each) => each.baseNs)];
    if (!ns && !baseNs) {
      if (this.levels.size) return "No match in the zoom";
      return this.query.findsAny ? "No match in what is shown" : "No match";
    }
    if (!tree.profile.base)
      return `Matched ${timeAndShare(ns, zoom.size)}${isZoomed ? " of the zoom" : ""}`;
    const figures = `${duration(baseNs)} → ${duration(ns)} · ${change(ns, baseNs)}`;
    return `Matched ${isZoomed ? "in the zoom " : ""}${figures}`;
  }
}
