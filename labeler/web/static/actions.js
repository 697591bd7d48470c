// Everything that a key or a click can do.

import { $, clamp, get, post, state, toast } from "./common.js";
import { drawListSelection, drawOverview } from "./list.js";
import { drawPanel, drawRegionChoices } from "./panel.js";
import { currentItem, scope, selectedItems, selectedVariants, subjectType } from "./selection.js";
import { drawViewer, showFrame, size, stops, togglePlaying } from "./viewer.js";

const TILE = 8;
const PAGE = 60;

export async function redraw() {
  drawListSelection();
  drawPanel();
  await drawViewer();
}

export async function loadOverview() {
  state.overview = await get("overview", { listing: state.listing, having: state.having, most: state.most });
  drawOverview();
  drawRegionChoices();
}

function startAnswer(label = 0, reason = "", name = "") {
  Object.assign(state, { label, reason });
  $("name").value = name;
  $("side").value = $("region").value = "";
}

async function lookAtVariant(predict = false) {
  const variant = selectedVariants()[state.variant];
  state.details = variant === undefined ? null : await get(`variants/${variant}`, { predict });
  return state.details?.sightings[0].frame ?? currentItem()?.frame ?? state.frame;
}

// Makes an item the subject. With `stay`, the viewer keeps its frame.
export async function ask(cursor, stay = false) {
  state.cursor = clamp(cursor, 0, Math.max(state.overview.items.length - 1, 0));
  Object.assign(state, { variant: 0, leftOut: new Set(), marked: new Set(), box: null, pixel: null });
  const item = currentItem();
  startAnswer(item?.guess ?? 0, item?.reason, item?.name);
  const frame = await lookAtVariant(item?.guess === null);
  if (typeof state.details?.predicted === "number") startAnswer(state.details.predicted, "model");
  if (!stay) state.frame = frame;
  await redraw();
}

// Sends a decision, and moves on: to the variants left out of it, or else to the first item not yet passed.
async function decide(path, body, { message, stay = false } = {}) {
  const passed = new Set(state.overview.items.slice(0, state.cursor).map(({ id }) => id));
  const { leftOut, listing, cursor } = state;
  const [survey, revision] = [state.overview.survey, state.overview.revision];
  let changed;
  try {
    ({ changed } = await post(path, body));
  } catch (error) {
    await loadOverview();
    if (survey !== state.overview.survey || revision !== state.overview.revision) await ask(0);
    throw error;
  }
  await loadOverview();
  const { items, undo } = state.overview;
  toast(changed ? (message ?? `Saved ${undo}`) : "That changes nothing");
  const rest = items.findIndex((item) => item.variants?.some((variant) => leftOut.has(variant)));
  const next = listing === "labelled" ? cursor : items.findIndex(({ id }) => !passed.has(id));
  await ask(rest >= 0 && listing !== "labelled" ? rest : next, stay);
}

async function answer(label, name) {
  const about = scope();
  if (!about) return;
  if (about.selection.kinds?.length === 0) throw new Error("choose tiles, sprites or both");
  const onFrame = about.selection.type !== "variants";
  const body = { ...about, label: label === "mixed" ? null : label, name, was_unknown: state.listing !== "labelled" };
  if (label !== "mixed") state.last = { label, name };
  await decide("answer", body, { stay: onFrame });
}

async function addRegion(ui) {
  const name = $("name").value === currentItem()?.name ? "" : $("name").value;
  const options = { sprites: $("with-sprites").checked, always: $("always").checked || !ui };
  await decide("regions", { frame: state.frame, box: state.box, name, ui, ...options }, { stay: Boolean(state.box) });
}

// Undoing shows what has become unknown again, and redoing what is next.
async function rewind(path, verb) {
  const before = new Set(state.overview.items.flatMap((item) => item.variants ?? []));
  const description = state.overview[path];
  const { changed } = await post(path);
  await loadOverview();
  toast(changed ? `${verb} ${description ?? "a decision from another tab"}` : `Nothing to ${path}`);
  const returned = state.overview.items.findIndex((item) => item.variants?.some((variant) => !before.has(variant)));
  await ask(path === "undo" && returned >= 0 ? returned : state.cursor);
}

function setLabel(label) {
  Object.assign(state, { label, reason: "" });
  drawPanel();
}

async function toggleMark(index) {
  const id = state.overview.items[index]?.id;
  if (!id || state.listing === "screens") return;
  if (!state.marked.delete(id)) state.marked.add(id);
  Object.assign(state, { cursor: index, box: null, pixel: null, reason: "" });
  state.leftOut = new Set(selectedVariants().filter((variant) => state.leftOut.has(variant)));
  state.variant = Math.max(selectedVariants().indexOf(currentItem().variants[0]), 0);
  if (state.label === "mixed" || selectedItems().length > 1) startAnswer(state.label === "mixed" ? 0 : state.label);
  state.frame = await lookAtVariant();
  await redraw();
}

async function moveCursor(step) {
  if (state.cursor + step >= state.overview.items.length && state.overview.total > state.overview.items.length) await actions.more();
  const cursor = clamp(state.cursor + step, 0, state.overview.items.length - 1);
  if (!state.marked.size) return ask(cursor);
  state.cursor = cursor;
  drawListSelection();
}

function nudgeBox(across, down, resize) {
  let [x, y, width, height] = state.box;
  if (resize) [width, height] = [clamp(width + across * TILE, TILE, size.width - x), clamp(height + down * TILE, TILE, size.height - y)];
  else [x, y] = [clamp(x + across * TILE, 0, size.width - width), clamp(y + down * TILE, 0, size.height - height)];
  state.box = [x, y, width, height];
  return redraw();
}

function nextOf(values, value, step = 1) {
  const index = values.indexOf(value);
  return values.at(index < 0 ? Math.min(step, 0) : (index + step) % values.length);
}

const choicesIn = (id, name) => [...$(id).children].filter((child) => !child.hidden).map((child) => child.dataset[name]);

export const actions = {
  toggle: (bit) => setLabel((state.label === "mixed" ? 0 : state.label) ^ (1 << bit)),
  clear: () => setLabel(0),
  accept: () => answer(state.label, $("name").value),
  repeat: () => state.last && answer(state.last.label, ""),
  avatar: () => ($("name").value = $("name").value === "avatar" ? "" : "avatar"),
  skip: () => (state.cursor + 1 < state.overview.total ? moveCursor(1) : ask(0)),
  undo: () => rewind("undo", "Undid"),
  redo: () => rewind("redo", "Redid"),
  markUi: () => addRegion(true),
  zone: () => addRegion(false),
  region: (name, verb) => decide(`regions/${name}/${verb}`, {}, { stay: true }),
  acceptConfident: () => state.overview.confident && decide("accept-confident", {}),
  survey: () => decide("survey", {}, { message: "Looked through more frames" }),
  help: () => $("help").showModal(),
  cancel: () => ask(state.cursor, true),
  mark: () => toggleMark(state.cursor),

  async more() {
    const cursorId = currentItem()?.id;
    state.most += PAGE;
    await actions.refresh(cursorId);
  },

  // Takes in what another tab or an editor has saved, and keeps a half-made answer if nothing has changed.
  async refresh(cursorId = currentItem()?.id) {
    const { survey, revision } = state.overview;
    await loadOverview();
    if (survey === state.overview.survey && revision === state.overview.revision) return drawListSelection();
    await ask(state.overview.items.findIndex(({ id }) => id === cursorId));
  },

  async list(listing = nextOf(choicesIn("listings", "listing"), state.listing)) {
    Object.assign(state, { listing, having: $("having").value, most: PAGE });
    await loadOverview();
    await ask(0);
  },

  async pick(index, { toggle, extend }) {
    if (!toggle && !extend) return ask(index);
    if (!state.marked.size && index !== state.cursor) state.marked.add(currentItem().id);
    if (extend) {
      const span = state.overview.items.slice(Math.min(index, state.cursor), Math.max(index, state.cursor) + 1);
      for (const { id } of span) state.marked.add(id);
      state.marked.delete(state.overview.items[index].id);
    }
    await toggleMark(index);
  },

  arrow(across, down, shift) {
    if (state.box) return nudgeBox(across, down, shift);
    if (across) return actions.lookAt(state.variant + across);
    if (!shift) return moveCursor(down);
    return actions.pick(clamp(state.cursor + down, 0, state.overview.items.length - 1), { extend: true });
  },

  async lookAt(position) {
    if (subjectType() !== "variants") return;
    state.variant = clamp(position, 0, selectedVariants().length - 1);
    state.frame = await lookAtVariant();
    await redraw();
  },

  leaveOut(position = state.variant) {
    const variants = selectedVariants();
    if (variants.length > 1 && !state.leftOut.delete(variants[position])) state.leftOut.add(variants[position]);
    return actions.lookAt(position);
  },

  only(position = state.variant) {
    state.leftOut = new Set(selectedVariants().filter((_, other) => other !== position));
    return actions.lookAt(position);
  },

  part() {
    $("side").selectedIndex = ($("side").selectedIndex + 1) % $("side").length;
    return redraw();
  },

  withSprites() {
    $("with-sprites").checked = !$("with-sprites").checked;
    return redraw();
  },

  box(box = [0, 0, size.width, 2 * TILE]) {
    Object.assign(state, { box, pixel: null, leftOut: new Set() });
    startAnswer();
    return redraw();
  },

  async pixel(x, y) {
    const facts = await get(`frames/${state.frame}/pixel`, { x, y });
    Object.assign(state, { box: null, pixel: { frame: state.frame, x, y, ...facts }, leftOut: new Set() });
    startAnswer(facts.label ?? 0, "", facts.entry?.name);
    // Only an entry narrowed to the region could change this pixel.
    if (facts.byRegion) $("region").value = facts.drawn.region;
    await redraw();
  },

  view(view = nextOf(choicesIn("views", "view"), state.view)) {
    state.view = view;
    return drawViewer();
  },
  step: (frames) => showFrame(state.frame + frames),
  stop: (step) => stops().length && showFrame(nextOf(stops(), state.frame, step)),
  play: () => void togglePlaying().catch((error) => toast(error.message, true)),
};
