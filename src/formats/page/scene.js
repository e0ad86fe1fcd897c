// From a view to what the graph draws. The tree is kept for as long as the view allows.

/** Whether the view's switches let a sample through, for each kind of switch. */
class Choice {
  /** @param {Profile} profile @param {View} view */
  constructor(profile, view) {
    const hidden = new Set(view.hiddenThreads);
    this.states = STATES.map((_, state) => !view.hiddenStates.includes(state));
    /** Not if they are all that the reader has asked for. */
    this.hidesIdle = view.hideIdle && profile.threads.some((t) => !t.idle && !hidden.has(t.index));
    this.threads = profile.threads.map((t) => !hidden.has(t.index) && !(this.hidesIdle && t.idle));
  }

  /** @param {Sample} sample */
  shows(sample) {
    return this.states[sample.state] && this.threads[sample.thread.index];
  }
}

class SceneMaker {
  #treeKey = "";
  /** @type {Tree | undefined} */
  #tree;
  /** @type {{text: string, query: Query} | undefined} */
  #typed;
  /** @type {Search | undefined} */
  #search;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
  }

  /** The profile's stretch must be the view's. @param {View} view @returns {Scene} */
  make(view) {
    const query = this.#queryFor(view.search.trim());
    const tree = this.#treeFor(view, [...view.openPools, ...(query?.poolsToOpen ?? [])]);
    if (this.#search?.tree !== tree || this.#search.query !== query)
      this.#search = query && new Search(tree, query);
    const last = view.zooms.at(-1);
    const zoom = last && fitsShape(last, view) ? tree.follow(last) : tree.root;
    return { tree, zoom, search: this.#search, byChange: view.byChange };
  }

  /** Nothing for an empty text, or a bad expression. @param {string} text */
  #queryFor(text) {
    try {
      if (this.#typed?.text !== text)
        this.#typed = text ? { text, query: new Query(this.profile, text) } : undefined;
      return this.#typed?.query;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }

  /** @param {View} view @param {number[]} openPools */
  #treeFor(view, openPools) {
    const { profile } = this;
    const zooms = carriedZooms(view);
    const shape = { ...view, openPools };
    const key = JSON.stringify({ ...shape, zooms, search: "", byChange: false });
    if (this.#tree && key === this.#treeKey) return this.#tree;

    const choice = new Choice(profile, view);
    let samples = profile.samples.filter((each) => (each.ns || each.baseNs) && choice.shows(each));
    let name = "all";
    for (const zoom of zooms) {
      const tree = new Tree(profile, samples, { ...shape, ...zoom }, name);
      const branch = tree.follow(zoom);
      if (branch !== tree.root)
        [samples, name] = [branch.samples, `all of ${tree.title([branch])}`];
    }
    this.#treeKey = key;
    return (this.#tree = new Tree(profile, samples, shape, name));
  }
}
