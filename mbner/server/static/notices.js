// Messages to the user: banners that stay until they are removed, and toasts that expire.

import { createElement, setChildren } from "./dom.js";

const TOAST_MILLISECONDS = 4000;

const bannerList = createElement("div", { class: "banners", role: "alert" });
const toastList = createElement("div", { class: "toasts", role: "status" });
const bannerByKey = new Map();
document.body.prepend(bannerList);
document.body.append(toastList);

/** Show `children` as an error banner, in place of any banner with the same `key`. */
export function showBanner(key, ...children) {
  if (!bannerByKey.has(key)) {
    bannerByKey.set(key, bannerList.appendChild(createElement("div", { class: "banner" })));
  }
  setChildren(bannerByKey.get(key), children);
}

export function hideBanner(key) {
  bannerByKey.get(key)?.remove();
  bannerByKey.delete(key);
}

/** Show `children` briefly, in place of any earlier toast. */
export function showToast(...children) {
  const toast = createElement("div", { class: "toast" }, children);
  toastList.replaceChildren(toast);
  setTimeout(() => toast.remove(), TOAST_MILLISECONDS);
}
