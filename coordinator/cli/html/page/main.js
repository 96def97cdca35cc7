// Reads the data that `bfarm report` put in the page, and shows it.
/* global place, summarize, compare, byId, showBriefing, showMeasurements, showTotals, showChanges,
   prepareTable, drawTable, showReasons, showRun */
/* exported explain */
"use strict";

const data = JSON.parse(byId("data").textContent);

// For each kind of code in a report, a map from it to what it means.
const explain = Object.fromEntries(Object.entries(data.explanations).map(
  ([kind, meanings]) => [kind, new Map(Object.entries(meanings))]));

// The address holds the reader's place, so a link to a part must not replace it.
function prepareLinks() {
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      const part = byId(link.hash.slice(1));
      event.preventDefault();
      place.go({});
      part.scrollIntoView();
      part.querySelector("h2").focus({preventScroll: true});
    };
  }
}

function showReport() {
  const current = summarize(data.current);
  const earlier = data.earlier && summarize(data.earlier);
  if (earlier) {
    compare(current, earlier, data.changes);
  }
  prepareLinks();
  prepareTable(current);
  place.follow(() => {
    showBriefing(current);
    showMeasurements(current, earlier);
    if (earlier) {
      showChanges(current, earlier, data.changes);
    }
    showTotals(current, earlier);
    drawTable();
    showReasons(current);
    showRun(current, earlier);
  });
}

showReport();
