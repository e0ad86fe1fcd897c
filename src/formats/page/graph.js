// The flame graph on the screen: its scrolling, and the frame that is pointed at.

/**
 * @typedef {object} Scene
 * @property {Tree} tree
 * @property {Branch} zoom
 * @property {Search} [search]
 * @property {boolean} byChange
 */

class Graph {
  #view = byId("graph");
  #canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  /** @type {Box[][]} */
  #rows = [];
  /** @type {Box | undefined} */
  #chosen;

  /** @param {Scene} scene @param {(branches: Branch[]) => void} zoomTo */
  constructor(scene, zoomTo) {
    this.scene = scene;
    this.zoomTo = zoomTo;
    new ResizeObserver(() => this.#resize()).observe(this.#view);
    this.#view.onscroll = () => this.paint();
    this.#canvas.onmousemove = (event) => this.#choose(this.#boxUnder(event), event);
    this.#canvas.onmouseleave = () => this.#choose(undefined);
    this.#canvas.onclick = (event) => {
      const box = this.#boxUnder(event);
      if (box) zoomTo(box.branches);
      this.#choose(this.#boxUnder(event), event);
    };
  }

  get chosenBranch() {
    return this.#chosen?.branches[0];
  }

  /** @param {Scene} scene */
  show(scene) {
    const hasMoved = scene.zoom !== this.scene.zoom;
    this.scene = scene;
    this.#view.classList.toggle("hanging", scene.tree.shape.bottomUp);
    this.#layOut();
    if (hasMoved) this.#reveal(scene.zoom.level);
  }

  zoomToChosen() {
    if (this.#chosen) this.zoomTo(this.#chosen.branches);
    this.#moveTo(this.#rows[this.scene.zoom.level]?.[0]);
  }

  /** To a neighbour in the row. @param {number} by */
  moveAcross(by) {
    const row = this.#rows[this.chosenBranch?.level ?? this.scene.zoom.level] ?? [];
    this.#moveTo(this.#chosen ? row[row.indexOf(this.#chosen) + by] : row[0]);
  }

  /** To the parent or the widest child, whichever lies that way. @param {boolean} up */
  moveAlong(up) {
    const from = this.#chosen;
    if (!from) return this.moveAcross(0);
    const level = from.branches[0].level + (up === this.scene.tree.shape.bottomUp ? -1 : 1);
    /** @param {Box} box */
    const overlap = (box) =>
      Math.min(box.x + box.width, from.x + from.width) - Math.max(box.x, from.x);
    const boxes = this.#rows[level]?.filter((box) => overlap(box) > 1e-6);
    this.#moveTo(boxes?.sort((a, b) => overlap(b) - overlap(a))[0]);
  }

  paint() {
    const { clientWidth: width, clientHeight: height } = this.#view;
    const painter = new Painter(freshContext(this.#canvas, width, height), this.scene);
    const first = Math.floor(this.#scrolled() / ROW_HEIGHT);
    this.#rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, index) => {
      const y = this.#top(first + index);
      for (const box of row) painter.paint(box, y);
    });
    this.#placeCursor();
  }

  #layOut() {
    this.#rows = layOut(this.scene.tree, this.scene.zoom, this.#view.clientWidth);
    byId("extent").style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    byId("empty").hidden = this.#rows.length > 0;
    this.#choose(undefined);
    this.paint();
  }

  /** A notice that comes or goes resizes the graph a moment later, which must not undo a key. */
  #resize() {
    const branch = this.chosenBranch;
    this.#layOut();
    if (branch) this.#moveTo(this.#rows[branch.level]?.find((box) => box.branches[0] === branch));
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
    if (!box || box !== this.#chosen) showDetails(this.scene.tree, box, this.scene.zoom);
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
