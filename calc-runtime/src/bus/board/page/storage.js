// What the browser remembers. Where it refuses to store anything, that lasts as long as the page.

/** @param {"localStorage" | "sessionStorage"} area */
function remembered(area) {
  /** @type {Map<string, string>} */
  const unsaved = new Map();
  return {
    /** @param {string} name */
    get(name) {
      try {
        return unsaved.get(name) ?? window[area].getItem(`calc.${name}`) ?? "";
      } catch {
        return "";
      }
    },
    /**
     * @param {string} name
     * @param {string} value Empty to forget it.
     */
    set(name, value) {
      try {
        if (value) window[area].setItem(`calc.${name}`, value);
        else window[area].removeItem(`calc.${name}`);
        unsaved.delete(name);
      } catch {
        unsaved.set(name, value);
      }
    },
    /** Forgets every name that starts with this. @param {string} start */
    clear(start) {
      const names = [...unsaved.keys()];
      try {
        names.push(...Object.keys(window[area]).map((key) => key.replace(/^calc\./, "")));
      } catch {
        // Then all of them are in `unsaved`.
      }
      for (const name of names) if (name.startsWith(start)) this.set(name, "");
    },
  };
}

/** The token, the theme and whether single keys are shortcuts. */
export const settings = remembered("localStorage");

/** What was typed into each field and not sent yet. */
export const drafts = remembered("sessionStorage");
