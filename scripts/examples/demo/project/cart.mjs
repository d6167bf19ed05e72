/** The price of a cart, in cents, after a discount given in percent. */
export function total(items, discount = 0) {
  let cents = 0;
  for (const item of items) cents += item.price;
  return Math.round((cents * (100 - discount)) / 100);
}
