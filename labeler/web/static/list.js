// The header's figures, and the list of things down the left.

import { $, affordancesOf, colourOf, element, kbd, percent, plural, state, url } from "./common.js";

const NOTES = {
  unknown: (total) => (total ? `${plural(total, "question")}, the most pixels first.` : "Nothing is left to ask."),
  suggested: (total) => `${plural(total, "suggestion")}. None counts until you accept it.`,
  screens: () => "Mark titles and menus as UI, and draw a box round a status bar. Their text is then not asked about.",
  labelled: (total) => `${plural(total, "thing")}. Choose one to change it.`,
};

function drawHeader() {
  const { game, folder, known, spritesKnown, decisions, undo, redo } = state.overview;
  document.title = `${game} · affordmap`;
  Object.assign($("game"), { textContent: game, title: folder });
  $("known-bar").value = known;
  $("known").textContent = percent(known);
  $("sprites-bar").value = spritesKnown ?? 0;
  $("sprites-known").textContent = spritesKnown === null ? "none" : percent(spritesKnown);
  $("decisions").textContent = plural(decisions, "decision");
  Object.assign($("undo"), { disabled: !undo, title: undo ?? "" });
  Object.assign($("redo"), { disabled: !redo, title: redo ?? "" });
}

function swatches(guess) {
  const colours = typeof guess === "number" ? affordancesOf(guess).map(colourOf) : [];
  if (guess === 0 || guess === "mixed") colours.push({});
  return element("div", { class: "swatches" }, ...colours.map((style) => element("i", { style })));
}

// Cards are kept from one list to the next, so that their pictures do not blink.
let cards = new Map();

function card(item) {
  const source = item.variants ? url(`variants/${item.variants[0]}.png`) : url(`frames/${item.frame}.png`);
  const caption = item.name || percent(item.share);
  const key = JSON.stringify([source, caption, item.guess, item.variants?.length]);
  const make = () =>
    element(
      "div",
      { class: `item ${item.kind}`, role: "option", "data-id": item.id },
      element("img", { loading: "lazy", fetchpriority: "low", alt: item.kind, draggable: false, src: source }),
      item.variants?.length > 1 && element("span", { class: "count" }, `${item.variants.length}`),
      item.variants && swatches(item.guess),
      element("div", { class: "caption" }, caption),
    );
  return [key, cards.get(key) ?? make()];
}

function regionChip({ name, box, ui, suggested, why }) {
  const button = (verb, text) => element("button", { "data-region": name, "data-verb": verb, title: verb }, text);
  const title = `${ui ? "UI" : "Region"}: ${box ? `box ${box.join(" ")}` : "whole screen"}. ${why}`;
  const kind = suggested ? "region suggested" : "region";
  return element("span", { class: kind, title }, name, suggested && button("accept", "accept"), button("remove", "×"));
}

export function drawOverview() {
  const { items, total, regions, confident, complete, hasSuggestions } = state.overview;
  drawHeader();
  for (const tab of $("listings").children) {
    tab.ariaPressed = tab.dataset.listing === state.listing;
    tab.hidden = tab.dataset.listing === "suggested" && !hasSuggestions && state.listing !== "suggested";
  }
  $("having").hidden = state.listing !== "labelled";
  $("accept-confident").hidden = !confident;
  $("accept-confident").replaceChildren(`Accept ${plural(confident, "confident suggestion")} `, kbd("C"));
  $("list-note").textContent = NOTES[state.listing](total);
  cards = new Map(items.map(card));
  $("list").className = state.listing;
  $("list").replaceChildren(...cards.values());
  $("more").hidden = total <= items.length;
  $("survey").hidden = complete || total > items.length || state.listing !== "unknown";
  $("regions").replaceChildren(...regions.map(regionChip));
}

export function drawListSelection() {
  [...$("list").children].forEach((shown, index) => {
    shown.ariaSelected = index === state.cursor;
    shown.classList.toggle("marked", state.marked.has(shown.dataset.id));
  });
  $("list").children[state.cursor]?.scrollIntoView({ block: "nearest" });
}
