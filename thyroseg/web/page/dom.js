// Makes elements. Whatever a user named goes in as text, never as markup.
export const byId = (id) => document.getElementById(id);

export function element(name, properties) {
  return Object.assign(document.createElement(name), properties);
}

export function button(textContent, onclick) {
  return element("button", { type: "button", textContent, onclick });
}

export function shape(name, attributes) {
  return withAttributes(document.createElementNS("http://www.w3.org/2000/svg", name), attributes);
}

export function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

// Each cell carries its heading, which a phone shows in place of the table's head.
export function tableRow(table, texts, buttons) {
  const line = element("tr");
  texts.forEach((text, index) => {
    const cell = line.insertCell();
    cell.textContent = text;
    cell.dataset.label = table.tHead.rows[0].cells[index].textContent;
  });
  line.insertCell().append(...buttons);
  return line;
}

export function save(content, download) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download }).click();
  // A large file is still being read when the click returns.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function bytesOf(dataUrl) {
  return Uint8Array.from(atob(dataUrl.slice(dataUrl.indexOf(",") + 1)), (char) => char.charCodeAt(0));
}
