// Names and words come from outside: they reach the page as text nodes, never as markup.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A text message as a paragraph, with the words that may still change set apart. */
export function paragraph({ text, final, stable = 0 }) {
  const words = text.split(" ");
  const settled = final ? words.length : stable;
  const unsettled = element("span", "unsettled", words.slice(settled).join(" "));
  const made = element("p", "", words.slice(0, settled).join(" "), " ", unsettled);
  made.dir = "auto";
  return made;
}
