// What the measures mean, in the same words wherever they are shown.

import { html } from "./dom.js";

/** @type {Map<string, [name: string, meaning: string]>} */
const TERMS = new Map([
  [
    "NA",
    [
      "Node activity",
      "How often members come back. It is 0 if each is there for one step, and nears 1 as all stay for many.",
    ],
  ],
  ["SC", ["Self-citation", "The share of a community's links that go from a member to itself."]],
  [
    "HI",
    [
      "Homogeneity",
      "How evenly members send a community's links. It is 0 if one sends them all, and 1 if all send as many.",
    ],
  ],
  ["z", ["Size", "How many actors are ever in a community."]],
  ["Temporal nodes", ["", "An actor counts once for each step in which it has a link."]],
  [
    "Modularity",
    ["", "The share of links that lie inside communities, less what chance would put there."],
  ],
  [
    "Origin",
    [
      "",
      "A community that matches no earlier one. A tracker follows it from snapshot to snapshot, as a sequence.",
    ],
  ],
  ["Quantity", ["", "How many sequences of two communities or more a tracker follows."]],
  ["Length", ["", "The mean number of communities in those sequences."]],
  [
    "APCC",
    [
      "Average Pearson correlation coefficient",
      "How alike a sequence's communities are in which others they share actors with. The best is 1.",
    ],
  ],
  [
    "APNP",
    [
      "Average proportion of nodes persisting",
      "The share of an origin's actors that the later communities of its sequence still hold. The best is 1.",
    ],
  ],
  [
    "F1",
    ["", "It is 1 if every planted event is found and none is false, and falls with either fault."],
  ],
]);

/** The tooltip for a label that is one of the terms. @param {Child} label */
export function termTip(label) {
  const entry = typeof label === "string" && TERMS.get(label);
  return entry ? `${entry[0] || label}\n${entry[1]}` : null;
}

/** A label, which explains itself under the pointer or on focus if it is a term. @param {Child} label */
export function explained(label) {
  const tip = termTip(label);
  return tip ? html("span", { class: "term", tabindex: 0, "data-tip": tip }, label) : label;
}

/** These terms written out, which a tooltip cannot do on paper. @param {string[]} terms */
export function termList(terms) {
  const entries = terms.map((term) => {
    const [name, meaning] = TERMS.get(term) ?? [];
    return [html("dt", {}, term), html("dd", {}, name && `${name}. `, meaning)];
  });
  return html("dl", { class: "terms" }, entries);
}
