// The issues: each original title beside its suggestion, and the CSV of those that are ticked.

function showTitles(panel) {
  const rows = dataOf("titles").map(
    ([id, project, url, original, problems, title, alternatives, confidence, reason, trust, advice]) =>
      ({ id, project, url, original, problems, title, alternatives, confidence, reason, trust, advice, chosen: title }),
  );
  if (!rows.length) return showEmpty(panel, "issues", "gistline backfill issues");
  const { titles: total, poor } = about.counts;
  panel.querySelector(".lead").append(
    html("strong", {}, `${number(poor)} of ${counted(total, "title")} ${poor === 1 ? "has" : "have"} a problem.`),
    " Tick the suggestions that you want, and download them.",
    total > rows.length ? ` This page holds the worst ${number(rows.length)}.` : "",
  );

  const ticked = new Set();
  const count = () => {
    byId("download").textContent = `Download ${ticked.size ? `${number(ticked.size)} as ` : ""}CSV`;
    byId("download").disabled = byId("untick-all").disabled = !ticked.size;
  };
  const distinct = (values) => [...new Set(values)].filter(Boolean).sort(collator.compare);
  const projects = distinct(rows.map((row) => row.project));
  const listing = new Listing(panel, rows, {
    noun: "issue",
    pageSize: 50,
    text: (row) => [row.id, row.project, row.original, row.title, ...row.alternatives],
    filters: {
      show: [
        ["All titles", () => true],
        ["Any problem", (row) => row.problems.length],
        ...distinct(rows.flatMap((row) => row.problems)).map(
          (problem) => [sentence(problem), (row) => row.problems.includes(problem)],
        ),
        ["Advised: replace", (row) => row.advice === "replace"],
        ["Advised: review", (row) => row.advice === "review"],
        ["No problem", (row) => !row.problems.length],
        ["No suggestion", (row) => !row.title],
        ["Ticked", (row) => ticked.has(row)],
      ],
      project: [["All projects", () => true], ...projects.map((name) => [name, (row) => row.project === name])],
    },
    orders: [
      ["Worst title first", null],
      ["Most confident first", (a, b) => (b.confidence ?? -1) - (a.confidence ?? -1)],
      ["Least confident first", (a, b) => (a.confidence ?? 2) - (b.confidence ?? 2)],
      ["Most trusted first", (a, b) => (b.trust ?? -1) - (a.trust ?? -1)],
      ["By issue", (a, b) => collator.compare(a.id, b.id)],
    ],
    render: (row, index) => issueRow(row, index, ticked, count),
    changed: count,
  });
  listing.menu("project").parentElement.hidden = projects.length < 2;
  listing.update();

  byId("tick-all").addEventListener("click", () => {
    for (const row of listing.matches) if (row.title) ticked.add(row);
    listing.show();
  });
  byId("untick-all").addEventListener("click", () => {
    ticked.clear();
    listing.update();
    byId("tick-all").focus();
  });
  byId("download").addEventListener("click", () => download(rows.filter((row) => ticked.has(row))));
}

function issueRow(row, index, ticked, count) {
  const tick = (isOn) => {
    ticked[isOn ? "add" : "delete"](row);
    box.checked = isOn;
    count();
  };
  const box = html("input", {
    type: "checkbox",
    "aria-label": `Take the suggestion for ${row.id}`,
    checked: ticked.has(row),
    disabled: !row.title,
    change: () => tick(box.checked),
  });
  const choose = (title) => {
    row.chosen = title;
    tick(true);
  };
  return html(
    "tr", {},
    html("td", { class: "take" }, html("label", {}, box)),
    html("td", { class: "id" }, isLink(row.url) ? html("a", { href: row.url, rel: "noreferrer", target: "_blank" }, row.id) : row.id),
    html("td", { class: "original" },
      html("p", { dir: "auto", class: row.original ? null : "quiet" }, row.original || "No title"),
      row.problems.map((problem) => html("span", { class: "chip problem" }, problem))),
    html("td", { class: "suggestion" }, suggestion(row, index, choose)),
    html("td", { class: "confidence" }, row.confidence > 0 && [bar(row.confidence), percent(row.confidence)]),
  );
}

function suggestion(row, index, choose) {
  const why = row.reason && html("p", { class: "quiet note" }, sentence(row.reason));
  if (!row.title) return why;
  const shown = html("p", { class: "chosen", dir: "auto" }, row.chosen);
  const choice = (title) => {
    const change = () => choose((shown.textContent = title));
    const radio = html("input", { type: "radio", name: `choice-${index}`, checked: title === row.chosen, change });
    return html("label", { dir: "auto" }, radio, title);
  };
  const others = row.alternatives.length > 0 && html(
    "details", {},
    html("summary", {}, counted(row.alternatives.length, "alternative")),
    html("div", { role: "radiogroup", "aria-label": `Title for ${row.id}` }, [row.title, ...row.alternatives].map(choice)),
  );
  const trust = row.trust === null ? "" : `Trust ${percent(row.trust)}. `;
  const advice = row.advice && html("p", { class: "quiet advice" }, `${trust}Advice: ${row.advice}.`);
  return [shown, why, advice, others];
}

function csvCell(value) {
  const text = String(value ?? "");
  const guard = /^[ \n]*[=+\-@\t\r]/.test(text) ? "'" : ""; // Or a spreadsheet would run it.
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

function download(rows) {
  const lines = [
    ["issue_id", "project", "url", "original_title", "title", "confidence", "title_problems"],
    ...rows.map((row) => [
      row.id, row.project, row.url, row.original, row.chosen,
      row.chosen === row.title ? row.confidence : null, row.problems.join("; "),
    ]),
  ].map((cells) => `${cells.map(csvCell).join(",")}\r\n`);
  // Excel needs the byte-order mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  html("a", { href, download: "titles.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
