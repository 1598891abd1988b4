// What the browser keeps for us. Where site data is blocked or full, the page works and keeps nothing.

function kept(name) {
  const attempt = (use, otherwise = null) => {
    try {
      return use(window[name]);
    } catch {
      return otherwise;
    }
  };
  return {
    get: (key) => attempt((storage) => storage.getItem(key)),
    /** Returns whether it was kept. */
    set: (key, value) => attempt((storage) => (storage.setItem(key, value), true), false),
    remove: (key) => attempt((storage) => storage.removeItem(key)),
    entries: () => attempt(Object.entries, []),
  };
}

export const inBrowser = kept("localStorage");
export const inTab = kept("sessionStorage");

/** A choice of the user's. Failing the browser's storage, the address holds it. */
export function setting(name) {
  return new URLSearchParams(location.search).get(name) ?? inBrowser.get(`termsift ${name}`);
}

/** Keep a choice, and load the page again with it. */
export function changeSetting(name, value) {
  const address = new URL(location);
  if (inBrowser.set(`termsift ${name}`, value)) address.searchParams.delete(name);
  else address.searchParams.set(name, value);
  history.replaceState(null, "", address);
  location.reload();
}
