// Names and words come from outside: they reach the page as text nodes, never as markup.

import { RATE } from "./audio.js";

export const byId = (id) => document.getElementById(id);
export const isGuest = (name) => /^guest-\d+$/.test(name);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function button(className, label, onclick = null) {
  return Object.assign(element("button", className, label), { type: "button", onclick });
}

/** A click on it is a request to name that person. */
export function nameButton(name) {
  const made = button(isGuest(name) ? "name guest" : "name", name);
  made.dir = "auto";
  return made;
}

/** A turn's words, with those that may still change set apart. */
export function paragraph({ text, final, settled = "", language }) {
  const end = final ? text.length : settled.length;
  const made = element("p", "", text.slice(0, end));
  if (!final) made.append(element("span", "unsettled", text.slice(end)));
  if (language) made.lang = language;
  made.dir = "auto";
  return made;
}

/** Screen readers announce every write to a live region, even of the same words. */
export function say(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function sentence(text) {
  return text && text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

export function clock(sample) {
  const seconds = Math.floor(sample / RATE);
  const hours = seconds < 3600 ? "" : `${Math.floor(seconds / 3600)}:`;
  return hours + [Math.floor(seconds / 60) % 60, seconds % 60].map((part) => `${part}`.padStart(2, "0")).join(":");
}

export function date(milliseconds) {
  return new Date(milliseconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
