// The token that came in the link. It is kept for this address alone, and taken off the screen.

const KEY = `rtsep token ${new URL(".", location.href).pathname}`;
let given = "";

function take() {
  const [, found] = location.href.match(/[#?&]token=([\w-]+)/) ?? [];
  if (!found) return false;
  given = found;
  try {
    localStorage.setItem(KEY, found);
  } catch {
    return true; // storage is switched off, so a reload needs the link as it is
  }
  const address = new URL(location.href);
  address.hash = "";
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  return true;
}

/** Read each time, since another tab may have been given a newer one. */
export function token() {
  try {
    return localStorage.getItem(KEY) ?? given;
  } catch {
    return given;
  }
}

take();
addEventListener("hashchange", () => take() && location.reload());
