import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { API, MODEL, USER_TOKEN, release } from './site.mjs';

test('the example page streams, survives a reload, stops and asks for approval', async (t) => {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const click = (name) => page.getByRole('button', { name, exact: true }).click();
  const shows = (text) => page.getByRole('listitem').last().getByText(text, { exact: true }).waitFor();
  const send = async (text) => {
    await page.getByLabel('Message').fill(text);
    await click('Send');
  };

  await page.goto(MODEL); // another origin than the API's
  await page.getByLabel('API').fill(API);
  await page.getByLabel('Token').fill(USER_TOKEN);
  await click('Connect');
  await send('<b>I am ayu@example.com</b>');
  await shows('You said: <b>I am ayu@example.com</b>');

  await send('hold page');
  await shows('Before,');
  await page.reload();
  await shows('Before,');
  await release('page');
  await shows('Before, after.');

  await send('hold forever');
  await shows('Before,');
  await click('Stop');
  await send('refund');
  await click('Deny');
  await shows('Not refunded.');

  await page.reload();
  await shows('Not refunded.');
  assert.deepEqual((await page.getByRole('listitem').allInnerTexts()).map((text) => text.trim()).slice(2), [
    'hold page', 'Before, after.', 'hold forever', 'Before,', 'refund', 'Not refunded.',
  ]);
});
