// The right-hand panel: what is being labelled, and the answer so far.

import { $, colourOf, describe, element, kbd, percent, plural, state, url } from "./common.js";
import { selectedItems, selectedVariants, subjectType } from "./selection.js";

const NOUNS = { tile: "Block", sprite: "Sprite", backdrop: "Backdrop" };
const REASONS = {
  pieces: "Made of pieces that are labelled in other blocks.",
  family: "Filled in from a variant that is labelled.",
  suggested: "Filled in from a suggestion.",
  model: "Filled in by the model.",
};
const MOST_DRAWN = 96;

function headings() {
  const type = subjectType();
  if (state.pixel) {
    const note = type === "pixel" ? "An answer is for the whole block or sprite." : "No placement drew it, so it cannot be labelled.";
    return [`Pixel ${state.pixel.x}, ${state.pixel.y}`, note];
  }
  if (type === "box") {
    const [x, y, width, height] = state.box;
    return [`Box of ${width}×${height} at ${x}, ${y}`, "Label the graphics under it, or make it UI. Arrows move it, and with Shift resize it."];
  }
  if (type === "screen") return ["Screen", "If it is a title or a menu, make it UI. If part of it is, drag a box round that."];
  if (type === "nothing") return ["Nothing selected", "Click a pixel to see its label, or look over the Labelled list."];
  const items = selectedItems();
  const share = `${percent(items.reduce((sum, item) => sum + item.share, 0))} of pixels.`;
  const count = selectedVariants().length;
  const notes = [
    share,
    REASONS[state.reason],
    items[0].kind === "backdrop" && "A switched-off screen, or a blanked margin.",
    count > 1 && "Click any variant that differs to leave it out.",
  ];
  const title = items.length > 1 ? plural(items.length, "thing") : NOUNS[items[0].kind];
  return [count > 1 ? `${title}, ${count - state.leftOut.size} of ${count} variants` : title, notes.filter(Boolean).join(" ")];
}

function drawVariants() {
  const variants = subjectType() === "variants" ? selectedVariants().slice(0, MOST_DRAWN) : [];
  const sources = variants.map((variant) => url(`variants/${variant}.png`));
  if ($("variants").dataset.sources !== sources.join()) {
    $("variants").dataset.sources = sources.join();
    const size = variants.length === 1 ? 192 : variants.length <= 6 ? 96 : variants.length <= 12 ? 64 : 48;
    $("variants").style.setProperty("--size", `${size}px`);
    const picture = (src, n) => element("button", { "data-position": n }, element("img", { src, alt: `variant ${n + 1}` }));
    $("variants").replaceChildren(...sources.map(picture));
  }
  [...$("variants").children].forEach((button, position) => {
    button.ariaPressed = !state.leftOut.has(variants[position]);
    button.classList.toggle("current", variants.length > 1 && position === state.variant);
  });
}

function labelledBy({ entry, drawn, byRegion }) {
  if (!entry) return byRegion ? `the region ${drawn.region}` : "nothing yet";
  const narrowed = ["block", "palette", "region"].filter((part) => entry[part] !== null);
  const reach = narrowed.length ? `in this ${narrowed.join(" and ")}` : "wherever it is";
  return `the ${entry.source} entry ${entry.name && `“${entry.name}” `}for this pattern, ${reach}`;
}

function drawFacts() {
  const { drawn, label } = state.pixel ?? {};
  const facts = drawn && {
    Affords: label === null ? "unknown" : describe(label),
    "Labelled by": labelledBy(state.pixel),
    "Drawn by": `${drawn.layer}${drawn.kind === "sprite" ? ` ${drawn.slot}` : ""} at ${drawn.x}, ${drawn.y}`,
    Flipped: drawn.flips.join(" and "),
    Pattern: drawn.pattern,
    Block: drawn.block,
    Palette: `${drawn.palette}`,
    Region: drawn.region,
  };
  const rows = Object.entries(facts ?? {}).filter(([, fact]) => fact);
  $("facts").replaceChildren(...rows.flatMap(([name, fact]) => [element("dt", {}, name), element("dd", {}, fact)]));
}

function drawEvidence() {
  const suggestion = subjectType() === "variants" && state.details?.suggestion;
  const figure = ({ sentence, confidence, clip }) =>
    element(
      "figure",
      {},
      element("figcaption", {}, sentence, element("span", { class: "muted" }, ` ${Math.round(confidence * 100)}% sure`)),
      clip && element("img", { src: url(`clips/${clip}`), alt: "The moment that shows it" }),
    );
  if (suggestion !== drawEvidence.shown) $("evidence").replaceChildren(...(suggestion?.reasons ?? []).map(figure));
  drawEvidence.shown = suggestion;
}

export function buildPanel() {
  const { affordances } = state.overview;
  const button = (each, bit) => element("button", { "data-bit": bit, style: colourOf(each) }, kbd(`${bit + 1}`), each.name);
  $("affordances").replaceChildren(...affordances.map(button));
  const options = affordances.map(({ name }) => new Option(name));
  $("having").replaceChildren(new Option("any affordance", ""), ...options, new Option("affords nothing", "none"));
}

export function drawRegionChoices() {
  const names = state.overview.regions.filter((region) => !region.suggested).map(({ name }) => name);
  const chosen = $("region").value;
  $("region").replaceChildren(new Option("anywhere", ""), ...names.map((name) => new Option(`only in ${name}`, name)));
  $("region").value = names.includes(chosen) ? chosen : "";
}

export function drawPanel() {
  const type = subjectType();
  [$("subject").textContent, $("subject-note").textContent] = headings();
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(type);
  $("region-choice").hidden ||= $("region").length === 1;
  drawVariants();
  drawFacts();
  drawEvidence();
  [...$("affordances").children].forEach((button, bit) => (button.ariaPressed = Boolean((state.label >> bit) & 1)));
  const answer = state.label === "mixed" ? "Each piece keeps its label" : `Affords ${describe(state.label)}`;
  $("accept").replaceChildren(`${answer} `, kbd("Enter"));
  $("mark-ui").replaceChildren(`${state.box ? "Box" : "Screen"} is UI `, kbd("U"));
  Object.assign($("repeat"), { disabled: !state.last, title: state.last ? describe(state.last.label) : "" });
}
