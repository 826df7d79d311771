// Fills each <div data-adtarget> with a frame of ads, now or whenever the page adds one.
// The div's data- attributes become its parameters: data-key-values is keyValues.
// This script runs in the publisher's page, so it never learns which ads were chosen.
(() => {
  const service = new URL(".", document.currentScript.src);
  // A page may include the script once for each slot.
  const started = Symbol.for(`adtarget ${service}`);
  if (window[started]) return;
  window[started] = true;

  const TALL = 10000;
  const LEAST_HEIGHT = 30;
  const SANDBOX = "allow-popups allow-popups-to-escape-sandbox";

  const found = new WeakSet();
  const unasked = new Set();
  const asked = new Map(); // By id, the slots that have been sent to the hidden frame.
  let lastId = 0;
  let decider, deciderIsReady, deciderFailed, timer;

  const queryOf = (slot) => {
    const { adtarget, viewing = "", ...parameters } = slot.dataset;
    const query = new URLSearchParams({ placement: adtarget, ...parameters });
    viewing.split(",").forEach((id) => id && query.append("viewing", id));
    query.set("link", (location.origin + location.pathname).slice(0, 1000));
    if (navigator.globalPrivacyControl || navigator.doNotTrack === "1") query.set("consent", "false");
    return `${query}`;
  };

  // The room inside the padding. The placeholder is taken out for a moment, since it will go.
  const roomIn = (slot) => {
    const style = getComputedStyle(slot);
    const less = (length, ...sides) =>
      Math.floor(sides.reduce((left, side) => left - parseFloat(style[`padding${side}`]), length));
    const placeholder = [...slot.childNodes];
    const probe = document.createElement("div");
    slot.replaceChildren(probe);
    const width = less(slot.clientWidth, "Left", "Right");
    probe.style.height = `${TALL}px`;
    const height = less(slot.clientHeight, "Top", "Bottom");
    slot.replaceChildren(...placeholder);
    // A slot that grows with its contents sets no limit.
    return {
      width: width > 0 ? width : null,
      height: height >= LEAST_HEIGHT && height < TALL - 1 ? height : null,
    };
  };

  const show = (slot, path, sandbox, { width, height }) => {
    const frame = document.createElement("iframe");
    frame.title = "Advertisements";
    frame.loading = "lazy";
    frame.sandbox = sandbox;
    frame.style.cssText = `display:block;border:0;max-width:100%;height:${height}px`;
    frame.style.width = width ? `${width}px` : "100%";
    frame.src = new URL(path, service);
    slot.replaceChildren(frame);
  };

  const fold = (slot) => {
    slot.hidden = true;
    slot.style.setProperty("display", "none", "important");
  };

  // For where the hidden frame cannot work, as in a page that is itself sandboxed.
  const showAlone = (slot) => {
    const [width, height] = (slot.dataset.size || "").split(/x/i).map(Number);
    const size = { width, height: height || roomIn(slot).height || 104 * (slot.dataset.limit || 3) };
    show(slot, `serve?${queryOf(slot)}`, SANDBOX, size);
  };

  const startDecider = () => {
    decider = document.createElement("iframe");
    decider.title = "Ad selection";
    decider.style.setProperty("display", "none", "important");
    decider.src = new URL("serve/page", service);
    decider.onload = () =>
      setTimeout(() => {
        deciderFailed = !deciderIsReady;
        ask();
      }, 2000);
    // Outside the body, which some pages replace as the reader moves on.
    document.documentElement.append(decider);
  };

  const ask = () => {
    // A slot that is not displayed has no size yet, and waits until it has.
    const slots = [...unasked].filter((slot) => slot.getClientRects().length);
    if (!slots.length) return;
    if (!decider) return startDecider();
    if (!deciderIsReady && !deciderFailed) return;
    const gone = [...asked.keys()].filter((id) => !asked.get(id).isConnected);
    gone.forEach((id) => found.delete(asked.get(id)) && asked.delete(id));
    slots.forEach((slot) => unasked.delete(slot) && resizes.unobserve(slot));
    if (!deciderIsReady) return slots.forEach(showAlone);
    const requests = slots.map((slot) => {
      asked.set(++lastId, slot);
      return { id: lastId, query: queryOf(slot), ...roomIn(slot) };
    });
    decider.contentWindow.postMessage({ slots: requests, gone }, service.origin);
  };

  const find = () => {
    timer = null;
    for (const slot of unasked) {
      if (slot.isConnected) continue;
      [unasked, found].forEach((slots) => slots.delete(slot));
      resizes.unobserve(slot);
    }
    for (const slot of document.querySelectorAll("[data-adtarget]")) {
      if (found.has(slot)) continue;
      [unasked, found].forEach((slots) => slots.add(slot));
      resizes.observe(slot);
    }
    ask();
  };

  // Slots that are added together are decided together.
  const findSoon = () => (timer ||= setTimeout(find, 30));
  const resizes = new ResizeObserver(findSoon);

  addEventListener("message", ({ source, origin, data }) => {
    if (!decider || source !== decider.contentWindow || origin !== service.origin) return;
    if (data === "ready") {
      deciderIsReady = true;
      return ask();
    }
    const slot = asked.get(data.id);
    if (!slot) return;
    if (!data.frame) return fold(slot);
    show(slot, `serve/slot#${data.id}`, `allow-scripts allow-same-origin ${SANDBOX}`, data.frame);
  });

  const start = () => {
    const changes = { childList: true, subtree: true, attributeFilter: ["data-adtarget"] };
    new MutationObserver(findSoon).observe(document.documentElement, changes);
    find();
  };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
