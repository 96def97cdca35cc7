// The few kinds of node that the page is made of. Strings always become text, never markup.
/* global place, visible, whole, percent, signedPercent */
/* exported byId, element, fill, code, aside, estimateMark, meter, changeText, facts, panel,
   longList, foldout, chip, refill, shareColumn, nextStep */
"use strict";

const byId = (id) => document.getElementById(id);

// Children may be nodes, strings, numbers or lists of them. Null, undefined and false are left out.
function fill(parent, ...children) {
  const present = children.flat(Infinity).filter(
    (child) => child !== null && child !== undefined && child !== false);
  parent.replaceChildren(...present.map(
    (child) => (child instanceof Node ? child : visible(child))));
  return parent;
}

// `selector` is a tag with any classes: "div.card.tile".
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children);
}

const code = (...text) => element("span.code", text);
const aside = (...text) => element("span.aside", text);
const estimateMark = () => element("span.estimate", "estimate");

function meter(share) {
  const bar = element("span");
  bar.style.width = `${100 * share}%`;
  return [percent(share), share !== null && element("span.meter", bar)];
}

const shareColumn = (share) => element("span.share", meter(share > 0 ? share : null));
const nextStep = (step) => element("p.step", element("b", "Next: "), step);

// For figures of which less is better.
function changeText(share) {
  const tone = share < 0 ? ".good" : ".bad";
  return element(`span${share ? tone : ""}`, signedPercent(share));
}

// Each row is [label, ...content], or false to leave it out.
function facts(rows) {
  return element("dl", rows.filter(Boolean).map(
    ([label, ...content]) => [element("dt", label), element("dd", content)]));
}

function panel(title, ...content) {
  return element("div", element("h3", title), content);
}

// Shows the first few, and more on request, so that no length makes the page slow. `name` is the
// list's in the reader's place.
function longList(name, items, describe, first = 8) {
  const STEP = 100;
  const list = element("ul");
  const more = element("button.plain.link.more");
  const showUpTo = (count) => {
    list.append(...items.slice(list.childElementCount, count).map(
      (item) => element("li", describe(item))));
    const left = items.length - list.childElementCount;
    more.hidden = left === 0;
    fill(more, left > STEP ? `Show ${STEP} more of ${whole(left)}` : `Show ${left} more`);
  };
  // The button moves out of sight, or goes. Reading goes on where it was.
  more.onclick = () => {
    const shown = list.childElementCount;
    showUpTo(shown + STEP);
    place.set({[`more-${name}`]: list.childElementCount});
    list.children[shown].tabIndex = -1;
    list.children[shown].focus({preventScroll: true});
  };
  showUpTo(Math.max(first, place.count(`more-${name}`)));
  return element("div", list, more);
}

// The content is made when it is first opened.
function foldout(name, heading, makeContent) {
  const node = element("details", element("summary", heading));
  const update = () => {
    if (node.open && node.childElementCount === 1) {
      node.append(makeContent());
    }
    if (node.open !== place.has("unfolded", name)) {
      place.toggle("unfolded", name, node.open);
    }
  };
  node.open = place.has("unfolded", name);
  node.addEventListener("toggle", () => node.isConnected && update());
  update();
  return node;
}

// One of a row of buttons that narrow a list.
function chip(label, count, isPressed, press) {
  const button = element("button", `${label} `, element("b", whole(count)));
  button.setAttribute("aria-pressed", isPressed);
  button.onclick = press;
  return button;
}

// Draws anew, and gives the focus to the child that takes the place of the one that had it.
function refill(parent, children) {
  const focused = [...parent.children].indexOf(document.activeElement);
  fill(parent, children);
  if (parent.children[focused]) {
    parent.children[focused].focus({preventScroll: true});
  }
}
