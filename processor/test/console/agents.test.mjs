import assert from 'node:assert/strict';
import { test } from 'node:test';
import { agent, consoleLink, customer, hold, script, serve, site, stop, token, until, visit } from './site.mjs';

test('a link signs in once, and a token only with the right scope', async (t) => {
  const link = await consoleLink('--agent', '--subject', 'sari');
  const sari = await visit(t, link);
  await sari.sees('Nobody is waiting');
  assert.doesNotMatch(sari.page.url(), /code/);
  await sari.looksWhole('empty-inbox');
  assert.deepEqual(await sari.region('Screens').getByRole('link').allInnerTexts(), ['Inbox', 'Users']);
  await sari.open('#/overview');
  await sari.sees('This page is for operators');
  await sari.page.reload();
  await sari.sees('This page is for operators');

  const second = await visit(t, link);
  await second.sees('This link has been used or has expired');
  await second.looksWhole('sign-in');
  const give = async (text) => {
    await second.page.getByLabel('Token or sign-in link').fill(text);
    await second.click('Sign in');
  };
  await give('“not a token”');
  await second.sees('neither a token nor a sign-in link');
  await give(await token('--user', 'ayu'));
  await second.sees('takes a token with the scope');
  await give(await token('--scope', 'agent'));
  await second.sees('Nobody is waiting');

  await sari.click('Sign out');
  await sari.page.reload();
  await sari.button('Sign in').waitFor();
});

test('two agents share a session: take over, answer, hand back, close', async (t) => {
  const [sari, tono] = await Promise.all([agent(t, 'Sari'), agent(t, 'Tono')]);
  const budi = customer('budi');
  await budi.say('Nomor saya 0812-5550-1234, paket belum sampai.');
  await sari.follow('Recent');
  await sari.follow(/budi/);
  await sari.sees('[PHONE_1]', sari.region('Transcript'));
  assert.deepEqual(await sari.region('Conversation').locator('header button:visible, .inspect, .on-hover').allInnerTexts(), ['Take over', 'Close']);
  assert.doesNotMatch(await sari.page.content(), /5550/);

  script('bicara dengan orang', [{ tool: 'handoff_to_human', args: { reason: 'paket hilang' } }]);
  await budi.say('Saya mau bicara dengan orang.');
  await tono.follow(/budi/); // it has come into Tono's queue by itself
  await tono.sees('A person was asked for: paket hilang');
  assert.match(await tono.page.title(), /^\(1\)/);
  await sari.click('Take over');
  await tono.sees('A person took over');
  await tono.sees('Nobody is waiting');
  await sari.sees('0812-5550-1234', sari.region('Transcript'));
  await sari.type('Halo Pak Budi, saya cek dulu.');
  await tono.sees('Sari answered last');
  await budi.write('Terima kasih.');
  await sari.sees('Terima kasih.');
  await tono.type('Paketnya tiba besok.');
  await sari.sees('Paketnya tiba besok.');
  await tono.follow('With people');
  await tono.sees('With a person', tono.region('Sessions'));
  await tono.looksWhole('two-agents');
  assert.deepEqual((await budi.items()).filter((item) => item.human).map((item) => item.name), ['Sari', 'Tono']);

  await tono.click('Hand back');
  await sari.sees('The bot is back');
  await sari.loses('0812-5550-1234');
  await sari.click('Close');
  await sari.confirm('Close session');
  await tono.sees('Closed: on request');

  await until(() => site.log.includes('"command":"close"'));
  assert.match(site.log, /"agent":"Sari","user":"budi","session":"chat".*real values shown to an agent/);
  assert.match(site.log, /"agent":"Tono","user":"budi","session":"chat","command":"handoff","to":"bot"/);
  assert.doesNotMatch(site.log, /5550|Paketnya|eyJ/);
});

test('the first decision on a call stands, and the other agent is told', async (t) => {
  const citra = customer('citra');
  script('refund both', [{ tool: 'refund', args: { order: 'ORD-1' } }, { tool: 'refund', args: { order: 'ORD-2' } }], ['One is refunded.']);
  await citra.say('Please refund both orders.');
  const [sari, tono] = await Promise.all([agent(t, 'Sari', citra.address), agent(t, 'Tono', citra.address)]);
  const card = (person, order) => person.region('Approval').filter({ hasText: order });
  await tono.click('Deny', card(tono, 'ORD-1'));
  await sari.click('Approve', card(sari, 'ORD-1'));
  await card(tono, 'ORD-1').waitFor({ state: 'detached' });
  await tono.confirm('Deny');
  await tono.page.locator('.toast.problem').waitFor();

  await tono.click('Deny', card(tono, 'ORD-2'));
  await tono.page.getByLabel('Reason').fill('already used');
  await tono.confirm('Deny');
  await sari.sees('Denied');
  await citra.answerCall('{"refund":"RF-77"}');
  await sari.sees('One is refunded.');
  await sari.page.locator('summary', { hasText: 'Approved' }).click();
  await sari.sees('RF-77');
  const decisions = (await citra.items()).filter((item) => item.kind === 'approval');
  assert.deepEqual(decisions.map((item) => Boolean(item.approved)), [true, false]);
  await sari.page.locator('summary', { hasText: 'Denied' }).click();
  await sari.sees('already used');
});

test('an answer streams, is shown once, and can be stopped', async (t) => {
  const dian = customer('dian');
  await dian.say('Halo');
  const sari = await agent(t, 'Sari', dian.address);
  await sari.sees('Baik, Kak.');
  await sari.region('Sessions').getByText('dian').waitFor();
  const [first, second] = [hold(), hold()];
  t.after(second.release);
  script('long story', [first, 'Once upon a time there was a merchant. He ', second, 'sold bicycles.'], ['The second story starts today. And ', hold()]);
  await dian.write('Tell me a long story');
  await sari.sees('is working');
  first.release();
  await sari.sees('Once upon a time there was a merchant.', sari.page.locator('.writing'));
  second.release();
  await sari.sees('He sold bicycles.', sari.region('Transcript'));
  assert.equal(await sari.page.getByText('Once upon a time').count(), 1);

  await dian.write('Another long story');
  await sari.sees('The second story starts today.');
  await sari.click('Stop answer');
  await sari.sees('The answer was stopped');
  await sari.page.locator('.typing').waitFor({ state: 'detached' });
});

test('search, the keyboard, a reload and the back button', async (t) => {
  await customer('eka', 'tagihan').say('Tagihan bulan ini');
  await customer('eka', 'sepeda').say('Sepeda lipat');
  const { page, sees, loses, region } = await agent(t, 'Sari');
  await sees('Choose a conversation');
  await page.keyboard.press('/');
  await page.keyboard.type('TAGIH');
  await sees('Tagihan bulan ini');
  await loses('Sepeda lipat');
  await page.getByRole('searchbox').fill('nobody');
  await sees('Nothing found');
  await page.getByRole('searchbox').fill('eka');
  await sees('Open this user’s page');
  await page.getByRole('searchbox').blur();
  await page.keyboard.press('j');
  await sees('Sepeda lipat', region('Transcript'));
  await page.keyboard.press('j');
  await sees('Tagihan bulan ini', region('Transcript'));
  await page.reload();
  await sees('Tagihan bulan ini', region('Transcript'));
  assert.equal(await page.getByRole('searchbox').inputValue(), 'eka');
  await page.goBack();
  await sees('Sepeda lipat', region('Transcript'));
  await page.keyboard.press('?');
  await sees('Keyboard shortcuts');
  await page.keyboard.press('Escape');
  await page.locator('dialog').waitFor({ state: 'detached' });
  await page.keyboard.press('r');
  await page.keyboard.type('Ada, Kak');
  await page.keyboard.press('Enter');
  await sees('Ada, Kak', region('Transcript'));

  const tab = await page.context().newPage(); // a link that a colleague sent
  await tab.goto(page.url());
  await sees('Ada, Kak', tab);
});

test('an expired token asks for another, and keeps the place and the draft', async (t) => {
  const fajar = customer('fajar');
  await fajar.say('Halo dari Fajar');
  const sari = await agent(t, 'Sari', fajar.address);
  await sari.sees('Halo dari Fajar', sari.region('Transcript'));
  await sari.page.locator('textarea').fill('Half a thought');
  // The short life starts only now, however slow the machine is.
  await sari.page.evaluate((short) => sessionStorage.setItem('turnfold-token', short), await token('--scope', 'agent', '--subject', 'Sari', '--ttl', '1s'));
  await sari.sees('Your sign-in has expired');
  assert.doesNotMatch(await sari.page.content(), /Fajar/);
  await sari.page.getByLabel('Token or sign-in link').fill(await consoleLink('--agent', '--subject', 'Sari'));
  await sari.click('Sign in');
  await sari.sees('Halo dari Fajar', sari.region('Transcript'));
  assert.equal(await sari.page.locator('textarea').inputValue(), 'Half a thought');
});

test('a lost connection is shown and mended, and the queue outlasts a restart', async (t) => {
  const gita = customer('gita');
  await gita.say('Halo dari Gita');
  await gita.send({ type: 'handoff', to: 'human' });
  const sari = await agent(t, 'Sari');
  await sari.follow(/gita/);
  await sari.sees('Halo dari Gita', sari.region('Transcript'));
  await stop();
  await sari.sees('Connection lost');
  await sari.type('Are you there?');
  await sari.sees('Not sent. Turnfold cannot be reached.');
  await sari.follow('With people');
  await sari.button('Try again', sari.region('Sessions')).waitFor();
  await sari.looksWhole('offline');
  await sari.follow('Waiting');

  await serve();
  await gita.write('Masih menunggu');
  await sari.sees('Masih menunggu');
  await sari.loses('Connection lost');
  await sari.sees('Wants a person', sari.region('Sessions'));
  await sari.click('Send');
  await sari.sees('Are you there?', sari.region('Transcript'));
  assert.equal((await gita.items()).filter((item) => item.human).length, 1);
});
