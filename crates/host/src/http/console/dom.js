// Building the page. Text becomes text nodes and never markup, whoever wrote it.

export const byId = (id) => document.getElementById(id);

export function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Spells out the characters that would not show, or would turn the direction of what follows. */
export function plain(text) {
  const spelt = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, spelt);
}

/** What a zone or a player wrote, in whichever direction its script runs. */
export const written = (text, className) => html("bdi", className, plain(text));

/**
 * Gives `parent` these children, and keeps each that it has already. So a picture that is drawn
 * anew every second takes neither the focus nor a selection away.
 */
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child);
    else update(old, [...child.childNodes]);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

export function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
