// The reader's place: the filter, the page of the table, and all that is open. It is kept in the
// address, so that Back, a reload and a bookmark lead to the same view.
/* exported place */
"use strict";

const place = {
  values: new URLSearchParams(location.hash.slice(1)),

  get: (name) => place.values.get(name) || "",
  has: (name, value) => place.values.getAll(name).includes(value),
  count: (name) => Math.max(Math.floor(Number(place.get(name))) || 0, 0),

  // Notes a change that is no step for Back to undo. An empty value is the default.
  set(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value) {
        place.values.set(name, value);
      } else {
        place.values.delete(name);
      }
    }
    place.save("replaceState", history.state);
  },

  // The same for a name that has several values.
  toggle(name, value, isOn) {
    const others = place.values.getAll(name).filter((other) => other !== value);
    place.values.delete(name);
    for (const each of isOn ? [...others, value] : others) {
      place.values.append(name, each);
    }
    place.set({});
  },

  // Makes a step that Back undoes.
  go(changes) {
    place.save("replaceState", {focus: place.controls().indexOf(document.activeElement)});
    place.save("pushState", null);
    place.set(changes);
  },

  controls: () => [...document.querySelectorAll("a, button, input, summary")],

  // A mail reader's sandbox forbids this, and browsers limit how often it may happen. The page then
  // works without it.
  save(method, state) {
    try {
      history[method](state, "", `#${place.values}`);
    } catch (error) {
      if (!(error instanceof DOMException)) {
        throw error;
      }
    }
  },

  // The browser itself puts the scroll position back, except after a reload past its cache.
  follow(draw) {
    addEventListener("popstate", ({state}) => {
      place.values = new URLSearchParams(location.hash.slice(1));
      draw();
      const control = state && place.controls()[state.focus];
      if (control) {
        control.focus({preventScroll: true});
      }
    });
    addEventListener("beforeunload", () => place.save("replaceState", {scroll: scrollY}));
    draw();
    if (history.state && history.state.scroll) {
      scrollTo(0, history.state.scroll);
    }
  },
};
