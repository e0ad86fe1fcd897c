// The flame graph on the screen: its zoom, its scrolling, and the frame that is pointed at.

/** @typedef {{tree: Tree, search: Search | undefined, byChange: boolean}} Scene */

class Graph {
  #view = byId("graph");
  #canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  /** @type {Box[][]} */
  #rows = [];
  /** @type {number[][]} Each zoom as the steps to it, which outlive a tree. */
  #zooms = [];
  /** @type {Box | undefined} */
  #chosen;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.zoom = scene.tree.root;
    new ResizeObserver(() => this.#layOut()).observe(this.#view);
    this.#view.onscroll = () => this.paint();
    this.#canvas.onmousemove = (event) => this.#choose(this.#boxUnder(event), event);
    this.#canvas.onmouseleave = () => this.#choose(undefined);
    this.#canvas.onclick = (event) => {
      this.zoomTo(this.#boxUnder(event)?.branches[0]);
      this.#choose(this.#boxUnder(event), event);
    };
  }

  get chosenBranch() {
    return this.#chosen?.branches[0];
  }

  /** @param {Scene} scene */
  show(scene) {
    const [before, after] = [this.scene.tree.shape, scene.tree.shape];
    this.scene = scene;
    this.#view.classList.toggle("hanging", after.bottomUp);
    if (before.bottomUp !== after.bottomUp || before.byThread !== after.byThread) this.resetZoom();
    else this.#layOut();
  }

  /** @param {Branch | undefined} branch */
  zoomTo(branch) {
    if (!branch || branch === this.zoom) return;
    const [, ...lineage] = branch.lineage();
    this.#zooms.push(lineage.map((each) => each.step));
    this.#layOut();
    this.#reveal(branch.level);
  }

  zoomToChosen() {
    this.zoomTo(this.chosenBranch);
    this.#moveTo(this.#rows[this.zoom.level]?.[0]);
  }

  undoZoom() {
    this.#zooms.pop();
    this.#layOut();
    this.#reveal(this.zoom.level);
  }

  resetZoom() {
    this.#zooms = [];
    this.undoZoom();
  }

  /** To a neighbour in the row. @param {number} by */
  moveAcross(by) {
    const row = this.#rows[this.chosenBranch?.level ?? this.zoom.level] ?? [];
    this.#moveTo(this.#chosen ? row[row.indexOf(this.#chosen) + by] : row[0]);
  }

  /** To the parent or the widest child, whichever lies that way. @param {boolean} up */
  moveAlong(up) {
    const from = this.chosenBranch;
    if (!from) return this.moveAcross(0);
    const boxes =
      up === this.scene.tree.shape.bottomUp
        ? this.#rows[from.level - 1]?.filter((box) => box.branches[0] === from.parent)
        : this.#rows[from.level + 1]?.filter((box) => box.branches[0].parent === from);
    this.#moveTo(boxes?.sort((a, b) => b.width - a.width)[0]);
  }

  paint() {
    const { clientWidth: width, clientHeight: height } = this.#view;
    const canvas = this.#canvas;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    const painter = new Painter(context, this.scene, this.zoom);
    const first = Math.floor(this.#scrolled() / ROW_HEIGHT);
    this.#rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, index) => {
      const y = this.#top(first + index);
      for (const box of row) painter.paint(box, y);
    });
    this.#placeCursor();
  }

  #layOut() {
    const { tree } = this.scene;
    this.zoom = tree.follow(this.#zooms.at(-1) ?? []);
    this.#rows = layOut(tree, this.zoom, this.#view.clientWidth);
    byId("extent").style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    byId("empty").hidden = this.#rows.length > 0;
    byId("reset").hidden = this.zoom === tree.root;
    this.#choose(undefined);
    this.paint();
  }

  /** How far the root has been scrolled out of sight. */
  #scrolled() {
    return Math.round(Math.abs(this.#view.scrollTop));
  }

  /** Where a level's row starts on the canvas. @param {number} level */
  #top(level) {
    const fromRoot = level * ROW_HEIGHT - this.#scrolled();
    const { bottomUp } = this.scene.tree.shape;
    return bottomUp ? fromRoot : this.#view.clientHeight - ROW_HEIGHT - fromRoot;
  }

  /** Scrolls until the level, and a few beyond it, are in sight. @param {number} level */
  #reveal(level) {
    const least = (level + 4) * ROW_HEIGHT - this.#view.clientHeight;
    const offset = Math.min(Math.max(this.#scrolled(), least), level * ROW_HEIGHT);
    this.#view.scrollTop = this.scene.tree.shape.bottomUp ? offset : -offset;
  }

  /** @param {MouseEvent} event */
  #boxUnder({ offsetX: x, offsetY: y }) {
    const rows = Math.floor((y - this.#top(0)) / ROW_HEIGHT);
    const row = this.#rows[this.scene.tree.shape.bottomUp ? rows : -rows];
    return row?.find((box) => box.x <= x && x < box.x + box.width);
  }

  /** @param {Box | undefined} box */
  #moveTo(box) {
    if (!box) return;
    const { level } = box.branches[0];
    this.#reveal(level);
    const { left, top } = this.#view.getBoundingClientRect();
    const middle = {
      clientX: left + box.x + box.width / 2,
      clientY: top + this.#top(level) + ROW_HEIGHT / 2,
    };
    this.#choose(box, middle);
  }

  /** @param {Box | undefined} box @param {{clientX: number, clientY: number}} [point] */
  #choose(box, point) {
    if (!box || box !== this.#chosen) showDetails(this.scene.tree, box, this.zoom);
    this.#chosen = box;
    this.#placeCursor();
    if (box && point) placeTooltip(point.clientX, point.clientY, this.scene.tree.shape.bottomUp);
  }

  /** The outline is an element, so that pointing repaints nothing. */
  #placeCursor() {
    const [cursor, box] = [byId("cursor"), this.#chosen];
    cursor.hidden = !box;
    this.#canvas.style.cursor = box ? "pointer" : "";
    if (!box) return;
    cursor.style.translate = `${snap(box.x)}px ${this.#top(box.branches[0].level)}px`;
    cursor.style.width = `${Math.max(box.width - 1, 1)}px`;
    cursor.style.height = `${ROW_HEIGHT - 1}px`;
  }
}
