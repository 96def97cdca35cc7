// The few kinds of node that the page is made of. Strings always become text, never markup.
/* global visible, whole, percent, signedPercent */
/* exported byId, element, fill, code, aside, estimateMark, meter, changeText, facts, panel,
   longList, foldout */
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

// Shows the first few, and more on request, so that no length makes the page slow.
function longList(items, describe, first = 8) {
  const STEP = 200;
  const list = element("ul");
  const more = element("button.plain.link");
  const show = (count) => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + count).map((item) => element("li", describe(item))));
    const left = items.length - list.childElementCount;
    more.hidden = left === 0;
    fill(more, left > STEP ? `Show ${STEP} more of ${whole(left)}` : `Show ${left} more`);
  };
  more.onclick = () => show(STEP);
  show(first);
  return element("div", list, more);
}

// The content is made when it is first opened.
function foldout(heading, makeContent) {
  const node = element("details", element("summary", heading));
  node.addEventListener("toggle", () => node.append(makeContent()), {once: true});
  return node;
}
