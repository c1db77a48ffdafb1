import assert from 'node:assert/strict';
import { test } from 'node:test';
import { customer, hold, lead, script, site, strayRequests, until } from './site.mjs';

const pixel = 'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const markup = (field) => `<img src=x onerror=alert(1)><u>${field}</u>`;
const userPage = (user) => `#/user?${new URLSearchParams({ user })}`;

test('markup stays text in every field that a user or a model can fill', async (t) => {
  const eve = customer(`${markup('user')}é日`, `${markup('session')}/?#&%`);
  const lina = await lead(t, eve.address);
  async function asText(fields, within) {
    for (const summary of await lina.page.locator('details:not([open]) > summary').elementHandles()) await summary.evaluate((s) => { s.parentNode.open = true; });
    for (const field of fields) await lina.sees(markup(field), within);
    assert.equal(await lina.page.locator('u, main img, main script').count(), 0);
  }
  await lina.sees('No messages');

  const writing = hold();
  script('<u>message</u>',
    [{ tool: markup('tool'), args: { [markup('key')]: 1 } }],
    [{ tool: 'find', args: { q: markup('arguments') } }],
    [`${markup('delta')} is streamed. More `, writing, `${markup('reply')} ![x](${site.model}/markdown.png)`, { model: markup('model') }],
    [`${markup('abandoned')} is streamed. More `, hold()],
    [{ tool: 'refund', args: { order: markup('approval') } }],
    [{ tool: 'handoff_to_human', args: { reason: markup('handoff') } }]);
  await eve.write([
    { type: 'text', text: markup('message') }, { type: 'image_url', image_url: { url: `${site.model}/picture.png` } },
    { type: 'image_url', image_url: { url: pixel } }, { type: 'file', file: { filename: markup('file'), file_id: 'f1' } },
  ], { name: markup('name'), profile: { [markup('profile key')]: markup('profile value') }, context: [{ title: markup('title'), text: markup('passage') }] });
  await lina.sees(markup('message'), lina.region('Transcript')); // so the page is listening before any text streams
  await eve.answerCall(markup('result'));
  await asText(['delta'], lina.page.locator('.writing'));
  writing.release();
  await lina.sees(markup('reply'), lina.region('Transcript'));
  await asText(['message', 'name', 'file', 'tool', 'key', 'arguments', 'result'], lina.region('Transcript'));
  await asText(['user', 'session', 'message'], lina.region('Sessions'));
  await asText(['user', 'session'], lina.region('Side panel'));
  await lina.button('Inspect').last().click();
  await lina.sees('Download the request');
  await asText(['message', 'arguments', 'result', 'model', 'passage', 'file'], lina.region('Side panel'));
  await lina.looksWhole('markup');
  await lina.click('Close panel');
  assert.equal(await lina.region('Transcript').getByRole('link', { name: 'Open picture at' }).getAttribute('rel'), 'noopener noreferrer');
  await lina.click('Show picture', lina.region('Transcript'));
  await lina.page.locator('.attachment img').evaluate((image) => image.decode().then(() => image.remove()));

  const again = await eve.write('Again');
  await lina.sees(markup('abandoned'));
  await eve.send({ type: 'fail', replyTo: again.id, reason: markup('failure') });
  await lina.sees(markup('failure'));
  await eve.say('A refund');
  await asText(['approval'], lina.region('Approval'));
  await lina.click('Deny');
  await lina.page.getByLabel('Reason').fill(markup('denial'));
  await lina.confirm('Deny');
  await lina.sees(markup('handoff'));
  await lina.page.getByLabel('Signed as').fill(markup('agent'));
  await lina.type(markup('answer'));
  await lina.sees(markup('answer'), lina.region('Transcript'));
  await asText(['denial', 'handoff', 'agent', 'answer'], lina.region('Transcript'));

  await eve.send({ type: 'close' });
  await lina.open(userPage(eve.user));
  await asText(['profile key', 'profile value'], lina.region('Profile'));
  await asText(['session', 'message'], lina.region('Sessions'));
  await asText(['reply'], lina.region('Memories'));
  await lina.click('Erase');
  await asText(['user'], lina.page.getByRole('dialog'));
  assert.deepEqual(strayRequests, []);
});

test('an id that HTTP would change is refused, not taken for another user', async (t) => {
  await customer('hadi').say('Halo dari Hadi');
  const lina = await lead(t, userPage('hadi '));
  await lina.sees('HTTP cannot carry');
  assert.equal(await lina.button('Erase').count(), 0);
});

test('long Indonesian content fits every screen, wide and narrow, light and dark', async (t) => {
  const sentence = 'Selamat siang, saya ingin menanyakan pertanggungjawaban pengiriman pesanan saya yang belum juga sampai. ';
  const indah = customer(`whatsapp:${'pelanggan'.repeat(20)}`, `percakapan-${'panjang'.repeat(20)}`);
  for (let i = 1; i <= 52; i++) await indah.say(`Pertanyaan nomor ${i}: sepeda gunung ukuran ${i} masih ada?`, { profile: { alamat_pengiriman_utama_pelanggan: sentence.repeat(3) } });
  script('Mohon dikembalikan', [`${sentence.repeat(4)}\n\n${'x'.repeat(300)}`, { tool: 'refund', args: { alasan: sentence.repeat(5) } }]);
  await indah.say(`Mohon dikembalikan. ${sentence.repeat(3)}`, { name: 'Raden Ayu Siti Nurhaliza Kusumawardhani Prawirodirdjo' });

  for (const [name, options] of [['wide', {}], ['medium', { viewport: { width: 900, height: 700 } }], ['narrow', { viewport: { width: 375, height: 720 }, colorScheme: 'dark' }]]) {
    const lina = await lead(t, undefined, options);
    await lina.sees('Needs approval');
    await lina.looksWhole(`${name}-inbox`);
    await lina.follow(/pelanggan/);
    await lina.button('Approve').waitFor();
    await lina.looksWhole(`${name}-conversation`);
    await until(() => lina.region('Messages').evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight < 2));
    await lina.button('Inspect').last().click();
    await lina.sees('Has the record');
    await lina.looksWhole(`${name}-inspector`);
    await lina.click('Close panel');
    await lina.click('Show earlier messages');
    await lina.sees('Pertanyaan nomor 1:', lina.region('Transcript'));
    if (name === 'narrow') {
      await lina.click('Details');
      await lina.sees('Other sessions');
      await lina.click('Close panel');
      await lina.click('← Inbox');
      await lina.sees('Needs approval', lina.region('Sessions'));
    }
    await lina.open(userPage(indah.user));
    await lina.button('Show more', lina.region('Memories')).waitFor();
    await lina.looksWhole(`${name}-user`);
    await lina.click('Show more', lina.region('Memories'));
    await lina.region('Memories').getByRole('listitem').nth(20).waitFor();
    for (const [screen, sign] of [['Playground', 'Try your bot'], ['Overview', 'Traffic']]) {
      await lina.follow(screen);
      await lina.sees(sign);
      await lina.looksWhole(`${name}-${screen}`);
    }
    const background = () => lina.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const before = await background();
    await lina.page.getByLabel('Theme').selectOption(options.colorScheme ? 'light' : 'dark');
    await lina.page.reload();
    await lina.sees('Traffic');
    assert.notEqual(await background(), before);
    await lina.page.close();
  }
});
