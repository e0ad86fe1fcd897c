// Ties the controls and the keys to the graph.

/** @param {Profile} profile */
function describe({ recording, base, pools }) {
  const threads = new Set([...pools.values()].flatMap((pool) => [...pool.tids])).size;
  const start = new Date(recording.startUnixNs / 1e6);
  const facts = [
    recording.durationNs && `${duration(recording.durationNs)} of wall-clock time`,
    threads && counted(threads, "thread"),
    recording.periodNs && `${Math.round(1e9 / recording.periodNs)} Hz`,
    recording.startUnixNs && start.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    base && `against ${base.command || "a base"}, scaled to the same duration`,
  ];
  document.title = recording.command ? `${recording.command} · wcprof` : "wcprof";
  byId("command").textContent = byId("command").title = recording.command || "Profile";
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  byId("comparison").hidden = !base;
  byId("notes").hidden = !recording.notes.length;
  for (const note of recording.notes) byId("notes").append(element("p", "", note));
}

/** Offers to hide the threads that never woke, if they crowd the others out.
 * @param {Profile} profile */
function describeIdle({ samples }) {
  const idle = samples.filter((sample) => sample.idle && sample.ns);
  const count = new Set(idle.map((sample) => sample.tid)).size;
  const [idleNs, wholeNs] = [idle, samples].map((list) => list.reduce((ns, s) => ns + s.ns, 0));
  byId("idle-count").textContent = String(count);
  byId("idle-hint").hidden = idleNs <= wholeNs / 2 || idleNs === wholeNs;
  byId("idle-share").textContent =
    `${counted(count, "thread")} that never woke: ${percent(idleNs, wholeNs)} of the time`;
  byId("idle-hint-hide").onclick = () => {
    byId("hide-idle").click();
    byId("graph").focus();
  };
}

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    const rebuild = () => this.#show(this.#tree());
    const refresh = () => this.#show(this.graph.scene.tree);
    this.profile = profile;
    this.pools = poolSwitches(profile, rebuild);
    this.states = stateSwitches(this.pools.items, rebuild);
    /** @type {Graph} */
    this.graph = new Graph({ tree: this.#tree(), search: undefined, byChange: false });
    refresh();

    for (const id of ["bottom-up", "by-thread", "hide-idle", "base-widths"])
      byId(id).onchange = rebuild;
    byId("by-change").onchange = byId("search").oninput = refresh;
    byId("reset").onclick = () => this.graph.resetZoom();
    byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
    document.onkeydown = (event) => this.#onKey(event);
    this.#followTheme();
  }

  #tree() {
    const hideIdle = inputById("hide-idle").checked;
    const samples = this.profile.samples.filter(
      ({ state, pool, idle }) =>
        !this.states.off.has(state) && !this.pools.off.has(pool) && !(hideIdle && idle),
    );
    return new Tree(this.profile, samples, {
      bottomUp: inputById("bottom-up").checked,
      byThread: inputById("by-thread").checked,
      baseWidths: inputById("base-widths").checked,
    });
  }

  /** @param {Tree} tree */
  #show(tree) {
    const query = inputById("search").value.trim();
    let search;
    try {
      search = query ? new Search(tree, query) : undefined;
      const size = search?.sizeFrom(tree.root, 1) ?? 0;
      const matched = size ? `Matched ${timeAndShare(size, tree.root.size)}` : "No match";
      byId("matched").textContent = search ? matched : "";
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      byId("matched").textContent = "Not a regular expression";
    }
    const byChange = Boolean(this.profile.base) && inputById("by-change").checked;
    this.graph.show({ tree, search, byChange });
  }

  #followTheme() {
    const { classList } = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    /** @param {boolean} dark */
    const setDark = (dark) => {
      classList.toggle("dark", dark);
      this.graph.paint();
    };
    system.onchange = () => setDark(system.matches);
    byId("theme").onclick = () => setDark(!classList.contains("dark"));
    if (system.matches) setDark(true);
  }

  #clear() {
    const search = inputById("search");
    if (search.value) {
      search.value = "";
      this.#show(this.graph.scene.tree);
    } else if (document.activeElement !== search) {
      this.graph.resetZoom();
    }
    byId("graph").focus();
  }

  #zoomToMatch() {
    this.graph.zoomTo(this.graph.scene.search?.heaviest());
    byId("graph").focus();
  }

  async #copyStack() {
    const { chosenBranch, scene } = this.graph;
    if (!chosenBranch) return;
    const text = stackText(scene.tree, chosenBranch);
    try {
      await navigator.clipboard.writeText(text);
      byId("status").textContent = "Copied the stack";
    } catch {
      byId("status").textContent = "The browser does not let this page copy";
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
      Backspace: () => graph.undoZoom(),
      Escape: () => this.#clear(),
      "/": () => inputById("search").select(),
      c: () => this.#copyStack(),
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

Profile.load().then((profile) => {
  describe(profile);
  describeIdle(profile);
  new Page(profile);
  document.body.ariaBusy = "false";
});
