// Ties the controls, the keys and the URL to the view, and the view to all that shows it.

class Page {
  /** @type {Zoom[][]} For Backspace. */
  #earlierZooms = [];
  #panelKey = "";
  /** Whether the last entry of the history was made by typing a search. */
  #isTyping = false;

  /** @param {Profile} profile */
  constructor(profile) {
    /** @type {Update} */
    const update = (changes) => this.#update(changes);
    this.profile = profile;
    this.usual = usualView(profile);
    this.view = parseView(location.hash, this.usual);
    this.maker = new SceneMaker(profile);
    this.lists = [new StateList(profile, update), new ThreadList(profile, update)];
    this.strip = profile.slices.byteLength ? new Strip(profile, update) : undefined;
    describe(profile);
    listStalls(profile, update);
    if (profile.base) describeComparison(profile, update);
    this.#showPanels();
    /** @type {Graph} */
    this.graph = new Graph(this.maker.make(this.view), (branches) => this.#zoomTo(branches));
    this.#show();
    this.#connect();
    this.#followTheme();
  }

  #connect() {
    for (const flag of FLAGS)
      byId(flag).onchange = () => this.#update({ [flag]: !this.view[flag] });
    byId("search").oninput = () => this.#update({ search: inputById("search").value }, true);
    byId("reset").onclick = () => this.#setZooms([]);
    byId("copy").onclick = () => this.#copyStack();
    byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
    document.onkeydown = (event) => this.#onKey(event);
    // A button that the pointer pressed must not take the next Enter.
    document.onclick = ({ detail: clicks, target }) => {
      if (clicks && target instanceof Element && target.closest("button")) byId("graph").focus();
    };
    onpopstate = () => {
      this.view = parseView(location.hash, this.usual);
      this.#isTyping = false;
      this.#show();
    };
  }

  /** @param {Partial<View>} changes */
  #update(changes, isTyping = false) {
    const before = formatView(this.view, this.usual);
    this.view = { ...this.view, ...changes };
    const fragment = formatView(this.view, this.usual);
    if (isTyping && this.#isTyping) history.replaceState(null, "", fragment);
    else if (fragment !== before) history.pushState(null, "", fragment);
    this.#isTyping = isTyping;
    this.#show();
  }

  #show() {
    const { view } = this;
    this.#showPanels();
    const scene = this.maker.make(view);
    for (const flag of FLAGS) inputById(flag).checked = view[flag];
    if (inputById("search").value !== view.search) inputById("search").value = view.search;
    const refusal = view.search.trim() ? "Not a regular expression" : "";
    byId("matched").textContent = scene.search?.describe(scene.zoom) ?? refusal;
    byId("reset").hidden = !view.zooms.length;
    this.graph.show(scene);
  }

  /** All that follows the switches, but not the zoom or the search. */
  #showPanels() {
    const { view, profile } = this;
    const key = JSON.stringify({ ...view, search: "", zooms: [], bottomUp: 0, byThread: 0 });
    if (key === this.#panelKey) return;
    this.#panelKey = key;
    profile.chooseStretch(view.stretch);
    const choice = new Choice(profile, view);
    for (const list of this.lists) list.show(view, choice);
    this.strip?.show(view, choice);
    showNotices(profile, view, choice, (changes) => this.#update(changes));
  }

  /** @param {Zoom[]} zooms */
  #setZooms(zooms) {
    this.#earlierZooms.push(this.view.zooms);
    this.#update({ zooms });
  }

  /** A pool that is the zoom already opens instead. @param {Branch[]} branches */
  #zoomTo(branches) {
    const { tree, zoom } = this.graph.scene;
    if (branches.length === 1 && branches[0] === zoom && !zoom.isGroup) {
      if (kindOf(zoom.step) === POOL) this.#togglePool();
      return;
    }
    const next = tree.zoomFor(branches);
    const isRoot = !next.steps.length && !next.group.length;
    this.#setZooms([...carriedZooms(this.view), ...(isRoot ? [] : [next])]);
  }

  /** The one that the chosen frame, or else the zoom, stands on. */
  #togglePool() {
    const lineage = (this.graph.chosenBranch ?? this.graph.scene.zoom).lineage();
    const pool = lineage.find(({ step }) => kindOf(step) === POOL);
    if (pool) this.#update({ openPools: toggled(this.view.openPools, indexOf(pool.step)) });
  }

  #followTheme() {
    const { classList } = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    /** @param {boolean} dark */
    const setDark = (dark) => {
      classList.toggle("dark", dark);
      this.graph.paint();
      this.strip?.paint();
    };
    system.onchange = () => setDark(system.matches);
    byId("theme").onclick = () => setDark(!classList.contains("dark"));
    if (system.matches) setDark(true);
  }

  #clear() {
    const { search, zooms } = this.view;
    const inSearch = document.activeElement === byId("search");
    if (search || inSearch) this.#update({ search: "" });
    else if (zooms.length) this.#setZooms([]);
    else this.#update({ stretch: [] });
    byId("graph").focus();
  }

  /** Beyond the zoom if there is one there, else anywhere. */
  #heaviestMatch() {
    const { search, tree, zoom } = this.graph.scene;
    return search?.heaviest(zoom) ?? search?.heaviest(tree.root);
  }

  #zoomToMatch() {
    // What is gone has a width only in the base, and what is new has none there.
    if (this.profile.base && this.graph.scene.search?.levels.size && !this.#heaviestMatch())
      this.#update({ baseWidths: !this.view.baseWidths });
    const match = this.#heaviestMatch();
    if (match && match !== this.graph.scene.zoom) this.#zoomTo([match]);
    byId("graph").focus();
  }

  async #copyStack() {
    const { search, tree, zoom } = this.graph.scene;
    const match = search?.matches(zoom) ? zoom : search?.heaviest(zoom);
    const branch = this.graph.chosenBranch ?? match ?? zoom;
    const status = byId("status");
    if (!branch.parent) {
      status.textContent = "Nothing copied: choose a frame first";
      return;
    }
    try {
      await navigator.clipboard.writeText(stackText(tree, branch));
      status.textContent = `Copied the stack of ${tree.title([branch])}`;
    } catch {
      status.textContent = "The browser does not let this page copy";
    }
  }

  /** @param {KeyboardEvent} event @returns {(() => unknown) | undefined} */
  #actionFor({ key, target }) {
    const { graph } = this;
    if (target === byId("search"))
      return { Enter: () => this.#zoomToMatch(), Escape: () => this.#clear() }[key];
    if (!(target instanceof Element) || target.matches("[type=search], dialog, dialog *")) return;
    if (key === "Enter" && target.matches("button")) return;
    const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (control instanceof HTMLElement && !control.closest("[hidden]"))
      return () => control.click();
    return {
      ArrowLeft: () => graph.moveAcross(-1),
      ArrowRight: () => graph.moveAcross(1),
      ArrowUp: () => graph.moveAlong(true),
      ArrowDown: () => graph.moveAlong(false),
      Enter: () => graph.zoomToChosen(),
      Backspace: () => this.#update({ zooms: this.#earlierZooms.pop() ?? [] }),
      Escape: () => this.#clear(),
      "/": () => inputById("search").select(),
      o: () => this.#togglePool(),
    }[key];
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const action = !event.ctrlKey && !event.metaKey && !event.altKey && this.#actionFor(event);
    if (!action) return;
    event.preventDefault();
    if (event.key.startsWith("Arrow")) byId("graph").focus();
    action();
  }
}

/** A page opens on the threads that matter. @param {Profile} profile @returns {View} */
function usualView(profile) {
  const view = {
    search: "",
    zooms: [],
    bottomUp: false,
    byThread: true,
    hideIdle: false,
    byChange: Boolean(profile.base),
    baseWidths: false,
    hiddenStates: [],
    hiddenThreads: [],
    openPools: [],
    stretch: [],
  };
  return { ...view, hideIdle: measureIdle(profile, view).crowdOthersOut };
}

Profile.load().then((profile) => {
  new Page(profile);
  document.body.ariaBusy = "false";
});
