// Names and words come from outside: they reach the page as text nodes, never as markup.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A text message as a paragraph, with the words that may still change set apart. */
export function paragraph({ text, words, final, stable = 0, language = "" }) {
  // Not every script has spaces, so the words are looked up in the text.
  const settledEnd = words.slice(0, stable).reduce((at, { word }) => Math.max(text.indexOf(word, at), at) + word.length, 0);
  const end = final ? text.length : settledEnd;
  const made = element("p", "", text.slice(0, end), element("span", "unsettled", text.slice(end)));
  if (language) made.lang = language;
  made.dir = "auto";
  return made;
}
