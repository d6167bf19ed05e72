import assert from 'node:assert/strict';
import test from 'node:test';
import { total } from './cart.mjs';

test('an empty cart is free', () => {
  assert.equal(total([]), 0);
});

test('a discount lowers the total', () => {
  assert.equal(total([{ price: 1000, quantity: 1 }], 25), 750);
});

test('each price is multiplied by its quantity', () => {
  assert.equal(total([{ price: 250, quantity: 4 }]), 1000);
});
