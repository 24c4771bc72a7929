// What did not become a title or a summary, by reason.

function showRejects(panel) {
  const groups = dataOf("rejects");
  const none = () => html("p", { class: "quiet" }, "None.");
  panel.append(
    html("div", { class: "card" },
      html("h2", {}, "Rejects"),
      html("p", { class: "quiet note" }, "Records that could not be used. ",
        html("code", {}, "gistline export rejects"), " prints them all."),
      groups.length ? groups.map((group) => rejectGroup(group, groups[0].count)) : none()),
    html("div", { class: "card" },
      html("h2", {}, "Skips"),
      html("p", { class: "quiet note" }, "Sound records that needed no row, and issues and threads that got no text."),
      about.skips.length
        ? about.skips.map(([what, reason, count]) => tallied(`${what}: ${reason}`, count, about.skips[0][2]))
        : none()),
  );
}

function tallied(reason, count, most) {
  return html(
    "span", { class: "tally" },
    html("span", {}, sentence(reason)), bar(count / most, "comments"), html("strong", {}, number(count)),
  );
}

function rejectGroup({ cause, count, examples }, most) {
  const example = ([origin, reason, payload]) => html(
    "li", {}, html("p", {}, reason), html("p", { class: "quiet note" }, origin), payload && html("pre", {}, payload),
  );
  return html(
    "details", { class: "group" },
    html("summary", {}, tallied(cause, count, most)),
    html("ol", { class: "versions" }, examples.map(example)),
    count > examples.length && html("p", { class: "quiet note" }, `These are the first ${examples.length}.`),
  );
}
