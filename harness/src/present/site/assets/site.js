// The front page's search box and filters. The table can be read without this script.
// The address is the only record of what the reader chose, so a link, a reload and Back all give the same view.
"use strict";

/** The narrowest that a client's column may be, in rem. If the chosen clients do not fit, each row wraps. */
const COLUMN_REM = 9.75;
/** The room that the questions need, in rem, to get a column of their own beside the answers. */
const QUESTION_REM = 17;
/** With more clients than this and none chosen, a row leaves out the clients to which its question does not apply. */
const FEW_CLIENTS = 8;
/** About how many answers a phone shows under each heading before a "Show more" button. */
const PHONE_ANSWERS = 12;
/** How many search results are shown at first, and how many more each press of "Show more" adds. */
const PAGE_ROWS = 10;

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement[]}
 */
function all(selector, within = document) {
  return [...within.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

const form = /** @type {HTMLFormElement} */ (document.getElementById("filters"));
const searchBox = /** @type {HTMLInputElement} */ (document.getElementById("q"));
const checkboxes = /** @type {HTMLInputElement[]} */ (all("input[type=checkbox]", form));
const [matrix, resultsGroup] = [all(".matrix")[0], all("#results")[0]];
const phone = matchMedia("(max-width: 40rem)");

/** Each `tbody` with the rows that the page came with. Search results borrow rows from the others. */
const groups = all("tbody", matrix).map((body) => ({ body, rows: all("tr[data-id]", body) }));
const rowsById = new Map(groups.flatMap(({ rows }) => rows.map((row) => [row.dataset.id, row])));

/**
 * Whether a row has an answer from one of `clients` (or from any, if there are none) that passes every filter.
 * @param {HTMLElement} row
 * @param {string[]} clients
 * @param {string[]} filters
 * @returns {boolean}
 */
function passes(row, clients, filters) {
  /** @type {(client: string | undefined) => boolean} */
  const isChosen = (client) => clients.length === 0 || clients.includes(client ?? "");
  /** @type {(cell: HTMLElement, filter: string) => boolean} */
  const meets = ({ dataset }, filter) =>
    // A single chosen client is compared with all the others.
    filter === "disagree" && clients.length > 1 ? (dataset.disagree ?? "").split(" ").some(isChosen) : filter in dataset;
  return all("td", row).some(
    (cell) =>
      isChosen(cell.dataset.client) &&
      (clients.length === 0 || "answered" in cell.dataset) &&
      filters.every((filter) => meets(cell, filter)),
  );
}

/**
 * Puts `matches` under a heading, in order, and shows as many as the reader has asked for.
 * @param {HTMLElement} body
 * @param {HTMLElement[]} matches
 * @param {number} firstRows
 */
function fill(body, matches, firstRows) {
  const limit = firstRows + PAGE_ROWS * (history.state?.[body.id] ?? 0);
  const [more] = all(".more", body);
  // Moving a row makes the browser lay it out afresh, so rows that are already in order stay where they are.
  const present = all("tr[data-id]", body).filter((row) => matches.includes(row));
  if (matches.some((row, index) => row !== present[index])) more.before(...matches);
  for (const row of matches.slice(0, limit)) row.hidden = false;
  more.hidden = matches.length <= limit;
  all("span", more)[0].textContent = String(matches.length - limit);
  body.hidden = matches.length === 0;
  for (const link of all(`.jump [href="#${body.id}"]`)) {
    link.hidden = body.hidden;
    all("span", link)[0].textContent = String(matches.length);
  }
}

/** Chooses between aligned columns and wrapped rows, by how many clients are shown and how wide the page is. */
function layOut() {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const columns = all("thead [data-client]:not([hidden])", matrix).length;
  const spare = matrix.clientWidth / rem - columns * COLUMN_REM;
  const roomForQuestions = spare >= QUESTION_REM + columns;
  matrix.dataset.layout = phone.matches || spare < 0 ? "wrapped" : roomForQuestions ? "beside" : "columns";
  matrix.style.setProperty("--columns", String(columns));
}

/** Shows the rows and columns that the address asks for. */
function render() {
  const asked = new URLSearchParams(location.search);
  const query = asked.get("q") ?? "";
  if (searchBox.value !== query) searchBox.value = query;
  for (const box of checkboxes) box.checked = asked.getAll(box.name).includes(box.value);
  const [ticked, filters] = ["client", "only"].map((name) =>
    checkboxes.filter((box) => box.checked && box.name === name).map((box) => box.value),
  );
  const found = searchQuestions(query, ticked);
  const clients = found.clients.length > 0 ? found.clients : ticked;
  const notes = [...found.notes];
  if (found.near) notes.push("No question matches well. These are the nearest.");

  const candidates = found.ids.flatMap((id) => rowsById.get(id) ?? []);
  // A search result stays even if the chosen client has no such feature, because that is the answer.
  const keepsAll = found.ranked && filters.length === 0;
  let matches = candidates.filter((row) => keepsAll || passes(row, clients, filters));
  if (matches.length === 0 && found.ranked) {
    notes.push("No match passes the ticked filters, so here are the matches without them.");
    matches = candidates;
  } else if (matches.length === 0) {
    notes.push("No question passes all of these filters. Untick one to see more.");
  } else if (filters.includes("disagree") && clients.length === 1) {
    notes.push("With one client chosen, these are the questions on which it differs from any other client.");
  }

  const asksOf = new Set(matches.flatMap((row) => all("td:not(.unasked)", row).map((cell) => cell.dataset.client)));
  const shown = new Set(clients.length > 0 ? clients : asksOf);
  for (const cell of all("[data-client]", matrix)) cell.hidden = !shown.has(cell.dataset.client);
  matrix.toggleAttribute("data-crowded", clients.length === 0 && shown.size > FEW_CLIENTS);
  for (const row of rowsById.values()) row.hidden = true;
  const phoneRows = Math.ceil(PHONE_ANSWERS / Math.max(shown.size, 2));
  for (const { body, rows } of groups) {
    if (body === resultsGroup) fill(body, found.ranked ? matches : [], PAGE_ROWS);
    else fill(body, found.ranked ? [] : rows.filter((row) => matches.includes(row)), phone.matches ? phoneRows : Infinity);
  }

  all("#count")[0].textContent = matches.length === 1 ? "1 question" : `${matches.length} questions`;
  all("#notes")[0].textContent = notes.join(" ");
  all("#chosen")[0].textContent = ticked.length + filters.length > 0 ? `(${ticked.length + filters.length} chosen)` : "";
  matrix.hidden = matches.length === 0;
  layOut();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  // On a phone this closes the keyboard, which covers the results.
  if (phone.matches) searchBox.blur();
});
form.addEventListener("input", () => {
  const chosen = [searchBox, ...checkboxes.filter((box) => box.checked)].filter(({ value }) => value);
  const query = new URLSearchParams(chosen.map(({ name, value }) => [name, value])).toString();
  const address = query ? `?${query}` : location.pathname;
  // A section that the reader jumped to stays in the history. Further keystrokes add no entries.
  if (location.hash) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
  render();
});
for (const { body } of groups) {
  all(".more button", body)[0].addEventListener("click", () => {
    const firstNew = all("tr[data-id]:not([hidden])", body).length;
    history.replaceState({ ...history.state, [body.id]: (history.state?.[body.id] ?? 0) + 1 }, "");
    render();
    all("tr[data-id]:not([hidden]) th a", body)[firstNew].focus();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.focus();
  }
});
addEventListener("popstate", render);
addEventListener("resize", layOut);
phone.addEventListener("change", () => {
  all("#choices")[0].toggleAttribute("open", !phone.matches);
  render();
});

form.hidden = false;
all("#choices")[0].toggleAttribute("open", !phone.matches);
render();
