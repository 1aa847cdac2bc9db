// Downloads, and the list of saved meetings.

import { request } from "./connection.js";
import { notify } from "./notice.js";
import { byId, date, element, sentence } from "./words.js";

const BLOB_MS = 60000;

const complain = ({ message }) => notify(sentence(message));

/** `folder` is where this meeting's transcripts are served. They are fetched, since a link cannot carry the token unseen. */
export function offerDownloads(meeting, folder) {
  const menu = byId("downloads");
  for (const link of menu.querySelectorAll("a")) {
    link.href = folder + link.getAttribute("href");
    link.onclick = (event) => {
      event.preventDefault();
      menu.open = false;
      download(link.href, meeting.beganMs).catch(complain);
    };
  }
  addEventListener("click", ({ target }) => menu.contains(target) || (menu.open = false));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && (menu.open = false));
}

async function download(address, beganMs) {
  // Some formats have a heading even when nobody has spoken.
  const words = await (await request(address.replace(/\w+$/, "txt"))).blob();
  if (!words.size) return notify("There is nothing to download yet: nobody has spoken.");
  const file = address.endsWith(".txt") ? words : await (await request(address)).blob();
  const local = new Date(beganMs - 60000 * new Date(beganMs).getTimezoneOffset());
  const time = local.toISOString().slice(0, 16).replace("T", "_").replace(":", "-");
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  Object.assign(element("a", ""), { href, download: `meeting-${time}.${address.match(/\w+$/)}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_MS);
}

export function offerMeetings() {
  byId("show-meetings").onclick = () => listMeetings().catch(complain);
}

async function listMeetings() {
  const items = (await (await request("meetings")).json()).map(({ name, began_ms, people }) => {
    const link = element("a", "", element("strong", "", date(began_ms)), element("span", "", people.join(", ")));
    link.href = `?meeting=${encodeURIComponent(name)}`;
    return element("li", "", link);
  });
  byId("meetings").querySelector("ul").replaceChildren(...(items.length ? items : [element("li", "", "None yet.")]));
  byId("meetings").showModal();
}
