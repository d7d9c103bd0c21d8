
// The table of names: its search, and the links to the mentions of the selected name.
const CONTEXT_CHARACTERS = 45;
const nameSection = document.getElementById("names");
const searchField = nameSection.querySelector("input");
const moreButton = nameSection.querySelector("button");
const nameRows = [...nameSection.querySelectorAll("tbody tr")];
const pageSize = Number(nameSection.dataset.rowCount);
const searchTextByRow = new Map();
let rowLimit = pageSize;
let selection = null; // The selected name's row, its marks, and the row that lists them.

function foldText(text) {
  const unaccented = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f.'’]/g, "");
  return unaccented.normalize("NFC").replace(/[,-]/g, " ");
}

// `data-search` also has "l" for "ł" and "ss" for "ß", which `foldText` keeps.
function getSearchText(row) {
  if (!searchTextByRow.has(row)) {
    searchTextByRow.set(row, `${row.dataset.search} ${foldText(row.cells[0].textContent)}`);
  }
  return searchTextByRow.get(row);
}

function filterNameRows() {
  const words = foldText(searchField.value).split(/\s+/).filter(Boolean);
  let matchCount = 0;
  for (const row of nameRows) {
    const isMatch =
      !row.classList.contains("filtered-out") &&
      words.every((word) => getSearchText(row).includes(word));
    matchCount += isMatch;
    row.hidden = !isMatch || (matchCount > rowLimit && row !== selection?.row);
  }
  if (selection?.row.hidden) selectName(null);
  moreButton.hidden = matchCount <= rowLimit;
  moreButton.previousSibling.hidden = matchCount > 0;
}

// Return the text beside `mark` in the `direction` "previousSibling" or "nextSibling".
function readContext(mark, direction) {
  const isBefore = direction === "previousSibling";
  let text = "";
  for (let node = mark[direction]; node; node = node[direction]) {
    const part = (node.firstChild ?? node).textContent; // A mark's second child is its label.
    text = isBefore ? part + text : text + part;
    if (text.length > CONTEXT_CHARACTERS) {
      return isBefore
        ? `…${text.slice(-CONTEXT_CHARACTERS).replace(/^\S*\s/, " ")}`
        : `${text.slice(0, CONTEXT_CHARACTERS).replace(/\s\S*$/, " ")}…`;
    }
  }
  return text;
}

function createMentionItem(mark) {
  const [item, link, name, source] = ["li", "a", "b", "cite"].map((tagName) =>
    document.createElement(tagName),
  );
  name.append(mark.firstChild.textContent);
  link.append(readContext(mark, "previousSibling"), name, readContext(mark, "nextSibling"));
  Object.assign(link, { href: `#${mark.id}`, dir: "auto" });
  source.append(mark.closest("article").querySelector("h2")?.textContent ?? "");
  source.className = "note";
  item.append(link, " ", source);
  return item;
}

function createMentionRow(marks) {
  const [row, list, button] = ["tr", "ol", "button"].map((name) => document.createElement(name));
  function appendItems() {
    const count = list.children.length;
    list.append(...marks.slice(count, count + pageSize).map(createMentionItem));
    button.hidden = list.children.length === marks.length;
  }
  Object.assign(button, { textContent: "Show more mentions", onclick: appendItems });
  Object.assign(row.insertCell(), { colSpan: 3 }).append(list, button);
  row.className = "mentions";
  appendItems();
  return row;
}

// List and outline the mentions of the name in `row`, or of none if `row` is null.
function selectName(row) {
  selection?.mentionRow.remove();
  for (const mark of selection?.marks ?? []) mark.classList.remove("selected");
  selection?.row.querySelector("a").removeAttribute("aria-expanded");
  selection = null;
  if (!row) return;
  const variants = new Set(row.dataset.variants.split(" "));
  const allMarks = [...document.querySelectorAll("mark[data-variant]")];
  const marks = allMarks.filter((mark) => variants.has(mark.dataset.variant));
  for (const mark of marks) mark.classList.add("selected");
  selection = { row, marks, mentionRow: createMentionRow(marks) };
  row.querySelector("a").setAttribute("aria-expanded", "true");
  row.after(selection.mentionRow);
}

nameSection.addEventListener("click", (event) => {
  const row = event.target.closest("a")?.closest("tr[data-variants]");
  if (!row) return;
  event.preventDefault(); // Without scripts, the link leads to the first mention.
  selectName(row === selection?.row ? null : row);
});

// A click on a mention selects its name, unless it opens an explanation.
document.addEventListener("click", ({ target }) => {
  const variant = target.closest("mark:not([data-why])")?.dataset.variant;
  const row = variant && nameSection.querySelector(`tr[data-variants~="${variant}"]`);
  if (!row || row.classList.contains("filtered-out")) return;
  searchField.value = "";
  selectName(row);
  filterNameRows();
  const [rowBox, fieldBox] = [row, searchField].map((element) => element.getBoundingClientRect());
  nameSection.scrollBy(0, rowBox.top - fieldBox.bottom);
});

searchField.addEventListener("input", () => {
  rowLimit = pageSize;
  filterNameRows();
});
moreButton.addEventListener("click", () => {
  rowLimit += pageSize;
  filterNameRows();
});
filterNameRows();
