// Reads the data that `bfarm report` put in the page, and shows it.
/* global summarize, compare, byId, showMeasurements, showTotals, showChanges, showTable,
   showReasons, showRun */
"use strict";

function showReport(data) {
  const explanations = (kind) => new Map(Object.entries(data.explanations[kind]));
  const current = summarize(data.current);
  const earlier = data.earlier && summarize(data.earlier);
  if (earlier) {
    showChanges(current, earlier, compare(current, earlier));
  }
  showMeasurements(current, earlier);
  showTotals(current, earlier);
  showTable(current);
  showReasons(current, explanations("skips"));
  showRun(current, earlier, explanations("options"));
}

showReport(JSON.parse(byId("data").textContent));
