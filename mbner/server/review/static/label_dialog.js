// The dialog in which the user types a label: to choose it, add it, or rename another to it.

import { createElement, setChildren } from "../shared/dom.js";
import { createButton, openDialog } from "./components.js";
import { getLabelNames, postAction } from "./connection.js";

/** Resolve to the typed label, once the server has it, or to null if the user cancels. */
function askForLabel(title, buttonText, saveLabel, { value = "", choices = [] }) {
  return new Promise((resolve) => {
    const attributes = { class: "grow", "aria-label": "Label", dir: "auto", list: "label-names" };
    const input = createElement("input", { ...attributes, value });
    const message = createElement("p", { class: "error", role: "alert" });
    async function submitLabel(event) {
      event.preventDefault();
      try {
        resolve(await saveLabel(input.value.trim()));
        dialog.close();
      } catch (error) {
        setChildren(message, error.message);
      }
    }
    const form = createElement(
      "form",
      { class: "row", onsubmit: submitLabel },
      input,
      createElement("button", { class: "primary" }, buttonText),
      createButton("Cancel", () => dialog.close()),
    );
    const options = choices.map((choice) => createElement("option", { value: choice }));
    const datalist = createElement("datalist", { id: "label-names" }, options);
    const dialog = openDialog(title, form, message, datalist);
    dialog.classList.add("narrow");
    dialog.addEventListener("close", () => resolve(null));
    input.select();
  });
}

/** Ask for an existing label, in any letter case, or for a new one. */
export function chooseLabel() {
  async function saveLabel(name) {
    const matches = getLabelNames().filter((label) => label.toLowerCase() === name.toLowerCase());
    if (!matches.length) await postAction("label", { name });
    return matches.includes(name) ? name : (matches[0] ?? name);
  }
  return askForLabel("Add or choose a label", "OK", saveLabel, { choices: getLabelNames() });
}

/** Ask for the new name of `label`, and dispatch "labelrename" on the window. */
export function renameLabel(label) {
  async function saveLabel(name) {
    if (name === label) return name;
    await postAction("label", { name, previous_name: label });
    dispatchEvent(new CustomEvent("labelrename", { detail: [label, name] }));
    return name;
  }
  return askForLabel(`Rename ${label} in every answer`, "Rename", saveLabel, { value: label });
}
