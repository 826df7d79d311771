// Fills each <div data-adtarget> with an iframe of ads from /serve.
// The div's data- attributes become the query parameters: data-key-values is keyValues.
(() => {
  const service = document.currentScript.src;

  const fill = (slot) => {
    const url = new URL("serve", service);
    const { adtarget, viewing = "", ...parameters } = slot.dataset;
    url.search = new URLSearchParams({ placement: adtarget, ...parameters });
    viewing.split(",").forEach((id) => id && url.searchParams.append("viewing", id));
    url.searchParams.set("link", (location.origin + location.pathname).slice(0, 1000));
    if (navigator.globalPrivacyControl || navigator.doNotTrack === "1") {
      url.searchParams.set("consent", "false");
    }

    const frame = document.createElement("iframe");
    const [width, height] = (parameters.size || "").split(/x/i);
    frame.title = "Advertisements";
    frame.loading = "lazy";
    frame.sandbox = "allow-popups allow-popups-to-escape-sandbox";
    // The size is fixed. If it depended on the ads, the page could infer the visitor's interests.
    frame.style.cssText = "display:block;border:0;max-width:100%";
    frame.style.width = height ? `${width}px` : "100%";
    frame.style.height = `${height || slot.clientHeight || 104 * (parameters.limit || 3)}px`;
    frame.src = url;
    slot.replaceChildren(frame);
  };

  const start = () => document.querySelectorAll("[data-adtarget]:not(:has(iframe))").forEach(fill);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
