// What "measure" found. These are the only figures that are speed-ups.
/* global byId, element, fill, code, aside, longList, counted, seconds, percent */
/* exported showMeasurements */
"use strict";

const LEAST_REACH = 0.1;

const raceText = ({ratio, low, high}) =>
  `${ratio.toFixed(3)} of the originals' CPU time (${low.toFixed(3)} to ${high.toFixed(3)})`;

function verdictOf({ratio, low, high, rounds}) {
  if (!rounds) {
    return {tone: "unchanged", words: "Not raced"};
  }
  if (high < 1) {
    return {tone: "good", words: `Faster: ${percent(1 - ratio)} less CPU time`};
  }
  return low > 1
    ? {tone: "bad", words: `Slower: ${percent(ratio - 1)} more CPU time`}
    : {tone: "unchanged", words: "No clear difference"};
}

// The scale runs `reach` to either side of 1.
function scaleFor({low, high}, reach) {
  const offset = (value) => 50 + 50 * Math.min((value - 1) / reach, 1);
  const bar = element("span");
  bar.style.left = `${offset(low)}%`;
  bar.style.width = `${offset(high) - offset(low)}%`;
  const labels = [(1 - reach).toFixed(1), "1", (1 + reach).toFixed(1)];
  const scale = element("div", element("div.scale", bar),
    element("div.scale-labels", labels.map((label) => element("span", label))));
  scale.setAttribute("aria-hidden", true);
  return scale;
}

function raceFacts(race, before) {
  return [
    race.seconds_after && `${seconds(race.seconds_before)} → ${seconds(race.seconds_after)}`,
    counted(race.rounds, "round"),
    race.outputs && counted(race.outputs, "output") + (race.part ? ` of part ${race.part}` : ""),
    race.container && `in ${race.container}`,
    race.cached && "from an earlier run",
    before && before.rounds && `was ${before.ratio.toFixed(3)}`,
  ].filter(Boolean).join(" · ");
}

function showMeasurements({report}, earlier) {
  const races = report.measurements || [];
  const earlierRaces = (earlier && earlier.report.measurements) || [];
  const farthest = Math.max(0, ...races.flatMap(({low, high}) => [1 - low, high - 1]));
  const reach = Math.min(LEAST_REACH * (Math.floor(farthest / LEAST_REACH) + 1), 1);
  const cardFor = (race) => {
    const {tone, words} = verdictOf(race);
    const before = earlierRaces.find(({command, part, container}) =>
      command === race.command && part === race.part && container === race.container);
    return element(`div.card.measurement.${tone}`,
      element("div",
        element("h3", words),
        element("p", race.rounds
          ? [element("strong", raceText(race)), " ", aside(raceFacts(race, before))]
          : "No published output runs in this command."),
        element("p", code(race.command))),
      race.rounds > 0 && scaleFor(race, reach));
  };
  byId("measured").hidden = !races.length;
  fill(byId("measurements"), longList("races", races, cardFor));
}
