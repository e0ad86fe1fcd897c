// The profile, read from the tables that html.c wrote into the page.

/** In the order of ThreadState. */
const STATES = ["running", "sleeping", "uninterruptible", "stopped"];
const RUNNING = 0;
const FRAME_WORDS = 3;
const SAMPLE_WORDS = 10;

/**
 * @typedef {object} Recording
 * @property {string} command
 * @property {string[]} notes
 * @property {number} sampleCount
 * @property {number} startUnixNs
 * @property {number} durationNs
 * @property {number} periodNs
 *
 * @typedef {object} Pool The threads of one program whose names differ only in a number.
 * @property {number} name
 * @property {number} process
 * @property {Set<number>} tids
 * @property {number[]} stateNs
 * @property {number} ns
 *
 * @typedef {object} Sample Its names, like a pool's, are indexes of `strings`; 0 is none.
 * @property {number} leaf Where its stack ends in `stacks`, which lists each from the root.
 * @property {number} depth
 * @property {number} state
 * @property {number} wait
 * @property {Pool} pool
 * @property {number} tid
 * @property {number} ns
 * @property {number} baseNs Scaled to the profile's duration.
 * @property {boolean} idle Whether its thread never woke.
 */

/** @param {string} id */
function unpack(id) {
  const text = atob(byId(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip")));
}

/** Each stack comes as a count of frames that the one before has too, a count of more, and those.
 * @param {Uint32Array} words @param {number} length */
function expandStacks(words, length) {
  const stacks = new Uint32Array(length);
  for (let from = 0, to = 0, previous = 0; from < words.length;) {
    const shared = words[from++];
    const more = words[from++];
    stacks.copyWithin(to, previous, previous + shared);
    previous = to;
    to += shared;
    for (let i = 0; i < more; i++) stacks[to++] = words[from++];
  }
  return stacks;
}

class Profile {
  static async load() {
    const [about, frames, stacks, samples] = await Promise.all([
      unpack("about-data").json(),
      unpack("frame-data").arrayBuffer(),
      unpack("stack-data").arrayBuffer(),
      unpack("sample-data").arrayBuffer(),
    ]);
    return new Profile(about, frames, stacks, samples);
  }

  /**
   * @param {{strings: string[], stackFrames: number, recording: Recording, base?: Recording}} about
   * @param {ArrayBuffer} frames
   * @param {ArrayBuffer} stacks
   * @param {ArrayBuffer} samples
   */
  constructor(about, frames, stacks, samples) {
    this.strings = about.strings;
    this.recording = about.recording;
    this.base = about.base;
    this.frames = new Uint32Array(frames);
    this.stacks = expandStacks(new Uint32Array(stacks), about.stackFrames);
    /** @type {Map<number, Pool>} */
    this.pools = new Map();
    this.samples = this.#readSamples(samples);
    if (this.base) this.#keepPoolsWhole();
    const pools = [...this.pools.values()];
    /** Whether it takes more than a thread's name to tell whose it is. */
    this.manyProcesses =
      pools.some((pool) => pool.process !== pools[0].process) &&
      pools.some((pool) => pool.process !== pool.name);
  }

  /** @param {number} frame */
  frameName(frame) {
    return this.frames[frame * FRAME_WORDS];
  }

  /** `file:line`, or as much of that as is known. @param {number} frame */
  frameSource(frame) {
    const [, file, line] = this.frames.subarray(frame * FRAME_WORDS, (frame + 1) * FRAME_WORDS);
    return this.strings[file] + (file && line ? `:${line}` : "");
  }

  /** @param {ArrayBuffer} table @returns {Sample[]} */
  #readSamples(table) {
    const words = new Uint32Array(table);
    const floats = new Float32Array(table);
    /** @type {Sample[]} */
    const samples = [];
    for (let at = 0; at < words.length; at += SAMPLE_WORDS) {
      const inBase = samples.length >= this.recording.sampleCount;
      /** @type {Sample} */
      const sample = {
        leaf: words[at],
        depth: words[at + 1],
        state: words[at + 2],
        wait: words[at + 3],
        pool: this.#pool(words[at + 4], words[at + 5], words[at + 6]),
        tid: words[at + 7],
        idle: words[at + 8] !== 0,
        ns: inBase ? 0 : floats[at + 9],
        baseNs: inBase ? floats[at + 9] : 0,
      };
      sample.pool.ns += sample.ns;
      sample.pool.stateNs[sample.state] += sample.ns;
      if (sample.tid && !inBase) sample.pool.tids.add(sample.tid);
      samples.push(sample);
    }
    return samples;
  }

  /** Threads cannot be paired with the base's, and hiding one on one side only would look like a
   * change. So in a comparison, a pool is idle as a whole or not at all. */
  #keepPoolsWhole() {
    const awake = new Set(this.samples.filter((each) => !each.idle).map((each) => each.pool));
    for (const sample of this.samples) sample.idle = !awake.has(sample.pool);
  }

  /** A pool whose threads all have one name keeps that name.
   * @param {number} process @param {number} name @param {number} thread */
  #pool(process, name, thread) {
    const key = process * this.strings.length + name;
    let pool = this.pools.get(key);
    if (!pool) {
      pool = { name: thread, process, tids: new Set(), stateNs: STATES.map(() => 0), ns: 0 };
      this.pools.set(key, pool);
    }
    if (pool.name !== thread) pool.name = name;
    return pool;
  }
}
