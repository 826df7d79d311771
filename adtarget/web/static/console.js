// Comforts for the console. Every page works without them.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

for (const button of all("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    // There is no clipboard on a page served over plain HTTP, but the text is selected.
    await navigator.clipboard?.writeText(text.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  });
}

for (const everything of all("[data-ticks]")) {
  const form = document.getElementById(everything.dataset.ticks);
  const ticks = all(`[form="${everything.dataset.ticks}"]`);
  const refresh = () => {
    const count = ticks.filter((tick) => tick.checked).length;
    everything.checked = count === ticks.length;
    everything.indeterminate = count > 0 && count < ticks.length;
    for (const button of all("button", form)) button.disabled = count === 0;
  };
  everything.hidden = false;
  everything.addEventListener("change", () => {
    for (const tick of ticks) tick.checked = everything.checked;
    refresh();
  });
  for (const tick of ticks) tick.addEventListener("change", refresh);
  addEventListener("pageshow", refresh);
  refresh();
}

// An input that is filled in stays in sight, so that nothing is saved unseen.
for (const field of all("[data-only-if]")) {
  const form = field.closest("form");
  const [name, wanted] = field.dataset.onlyIf.split("=");
  const refresh = () => {
    const isFilled = all("input:not([type=radio])", field).some((input) => input.value);
    field.hidden = !isFilled && name in form.elements && !wanted.split(",").includes(form.elements[name].value);
  };
  form.addEventListener("change", refresh);
  refresh();
}

// A double click sends a form once.
for (const form of all("form[method=post]")) {
  let sentAt = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - sentAt < 1000) event.preventDefault();
    else sentAt = event.timeStamp;
  });
}
