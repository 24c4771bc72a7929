// The threads: each summary, the support for its viewpoints, and its history.

const SCREEN_REASONS = {
  insult: "Insult",
  sarcasm: "Sarcasm",
  accusation: "Accusation",
  empty: "Says nothing",
};

function showThreads(panel) {
  const rows = dataOf("threads");
  if (!rows.length) return showEmpty(panel, "threads", "gistline backfill threads");
  const total = about.counts.threads;
  panel.querySelector(".lead").append(
    html("strong", {}, `${counted(total, "thread")}.`),
    " A minority view is one that opposes the leading view, and that many comments share and few readers like.",
    total > rows.length ? ` This page holds the most liked ${number(rows.length)}.` : "",
  );
  new Listing(panel, rows, {
    noun: "thread",
    pageSize: 20,
    text: (row) => [row.thread_id, row.title, row.summary],
    filters: {
      show: [
        ["All threads", () => true],
        ["With a minority view", (row) => row.views.some((view) => view.minority)],
        ["With comments left out", (row) => Object.keys(row.left_out).length > 0],
        ["Summary has changed", (row) => row.changes > 1],
        ["No summary", (row) => !row.summary],
      ],
    },
    orders: [
      ["Most liked first", null],
      ["Most comments first", (a, b) => b.comment_count - a.comment_count],
      ["Newest first", (a, b) => b.time - a.time],
      ["By title", (a, b) => collator.compare(a.title ?? a.thread_id, b.title ?? b.thread_id)],
    ],
    render: threadCard,
  }).update();
}

const standing = (likes, comments) => `${counted(comments, "comment")} · ${counted(likes, "like")}`;

function threadCard(row) {
  const facts = [standing(row.total_likes, row.comment_count), moment(row.time), row.title && row.thread_id];
  const summary = row.summary ?? `No summary: ${row.reason}.`;
  return html(
    "article", { class: "card" },
    html("h2", { dir: "auto" }, row.title || row.thread_id),
    html("p", { class: "quiet note" }, facts.filter(Boolean).join(" · ")),
    html("div", { class: "columns" },
      html("div", {}, html("h3", {}, "Summary"), html("p", { class: "summary", dir: "auto" }, summary)),
      row.views.length > 0 && html("div", {},
        html("h3", {}, "Viewpoints"),
        html("ol", { class: "views" }, row.views.map((view) => viewpoint(view, row))))),
    leftOut(row),
    row.revisions > 1 && threadHistory(row),
  );
}

function viewpoint(view, thread) {
  const commentShare = view.comment_count / Math.max(1, thread.comment_count);
  const chip = view.minority && html("span", { class: "chip" }, "Minority view");
  const passage = isLink(view.url) ? html("a", { href: view.url, rel: "noreferrer", target: "_blank" }, view.text) : view.text;
  const hasOwnPoint = view.point && view.point !== view.text;
  return html(
    "li", { class: view.minority ? "minority" : null },
    html("p", { class: view.point ? "point" : null, dir: "auto" }, chip, hasOwnPoint ? view.point : passage),
    hasOwnPoint && html("blockquote", { dir: "auto" }, passage),
    html("div", { class: "support" },
      bar(view.like_share), html("span", {}, `${percent(view.like_share)} of likes`),
      bar(commentShare, "comments"), html("span", {}, `${percent(commentShare)} of comments (${number(view.comment_count)})`),
      view.opposed > 0 && [
        bar(view.opposed_share, "opposed"),
        html("span", {}, `${number(view.opposed)} against, ${percent(view.opposed_share)} of likes`),
      ]),
  );
}

function leftOut(row) {
  const groups = Object.entries(row.left_out);
  const total = groups.reduce((sum, [, ids]) => sum + ids.length, 0);
  return total > 0 && html(
    "details", { class: "left-out" },
    html("summary", {}, `Left out by the screen: ${counted(total, "comment")}`),
    html("ol", {}, groups.map(([reason, ids]) => html(
      "li", {},
      html("span", { class: "chip problem" }, SCREEN_REASONS[reason] ?? reason),
      `${ids.length > 1 ? "Ids" : "Id"}: ${ids.join(", ")}`,
    ))),
  );
}

function threadHistory(row) {
  const versions = row.versions.map(([time, likes, comments, summary]) => html(
    "li", {},
    html("p", { class: "quiet note" }, `${moment(time)} · ${standing(likes, comments)}`),
    html("p", { dir: "auto" }, summary ?? "No summary."),
  ));
  const isThinned = row.changes > versions.length;
  return html(
    "details", { class: "history" },
    html("summary", {}, `History: ${counted(row.revisions, "revision")}, ${counted(row.changes, "version")} of the summary`),
    html("div", { class: "columns" },
      html("div", {}, html("h3", {}, "Likes"), likesChart(row.points)),
      html("div", {},
        html("h3", {}, isThinned ? `${versions.length} of the versions, newest first` : "Versions, newest first"),
        html("ol", { class: "versions" }, versions.reverse()))),
  );
}

function likesChart(points) {
  const [left, right, top, bottom] = [6, 394, 26, 136];
  const [first, last] = [points[0], points.at(-1)];
  const likes = points.map((point) => point[1]);
  const [low, high] = [Math.min(0, ...likes), Math.max(1, ...likes)];
  // A deletion can move a thread's time back, and then the revisions are spaced evenly.
  const isTimed = last[0] > first[0] && points.every((point, n) => !n || point[0] >= points[n - 1][0]);
  const x = (n) => left + (right - left) * (isTimed ? (points[n][0] - first[0]) / (last[0] - first[0]) : n / (points.length - 1));
  const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low);
  const line = likes.map((value, n) => `${x(n)},${y(value)}`).join(" ");
  const label = (n, anchor) => [
    svg("text", { x: x(n), y: y(likes[n]) - 10, "text-anchor": anchor, class: "value" }, number(likes[n])),
    svg("text", { x: x(n), y: bottom + 18, "text-anchor": anchor }, moment(points[n][0])),
  ];
  return svg(
    "svg", { viewBox: "0 0 400 160", role: "img", "aria-label": `Likes went from ${first[1]} to ${last[1]}` },
    svg("polygon", { points: `${left},${y(0)} ${line} ${right},${y(0)}` }),
    svg("polyline", { points: line }),
    likes.map((value, n) => svg(
      "circle", { cx: x(n), cy: y(value), r: points.length > 20 ? 2 : 3.5 },
      svg("title", {}, `${moment(points[n][0])}: ${standing(value, points[n][2])}`),
    )),
    label(0, "start"),
    label(points.length - 1, "end"),
  );
}
