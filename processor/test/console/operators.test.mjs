import assert from 'node:assert/strict';
import { test } from 'node:test';
import { text } from 'node:stream/consumers';
import { customer, operator, run, script, site, stop, until, visit } from './site.mjs';

async function downloaded(person, start) {
  const [download] = await Promise.all([person.page.waitForEvent('download'), start()]);
  return text(await download.createReadStream());
}

test('the inspector shows the window behind a reply, until its text is forgotten', async (t) => {
  const ayu = customer('ayu');
  await ayu.say('I am ayu@example.com, and I need a bicycle.');
  await ayu.say('I take metformin, so which bicycle is light?');
  const olga = await operator(t, ayu.address);
  const panel = olga.region('Side panel');
  await olga.sees('Operators see placeholders');
  assert.equal(await olga.page.locator('textarea').count(), 0);
  await olga.page.keyboard.press('i');
  for (const fact of [/of 8,000 tokens/, 'System prompt', 'You sell bicycles.', 'metformin', '[EMAIL_1]', '90 in, 4 out', 'the provider reused 64 tokens', 'Answered in', /topic \d/]) {
    await olga.sees(fact, panel);
  }
  await olga.page.reload();
  await olga.sees('metformin', panel);
  await olga.looksWhole('inspector');
  assert.doesNotMatch(await olga.page.content(), /ayu@example/);
  const request = JSON.parse(await downloaded(olga, () => olga.click('Download the request')));
  assert.deepEqual(request.messages.map((m) => m.role), ['system', 'user', 'assistant', 'user']);
  assert.match(site.log, /"operator":"olga","user":"ayu","session":"chat".*window shown/);

  await olga.button('Forget turn').last().click();
  await olga.confirm('Forget');
  await olga.sees('This window cannot be shown');
  await olga.loses('metformin');
  await olga.page.keyboard.press('Escape');
  await olga.sees('Details', panel);
});

test('a failure can be inspected; ask for a person, reset, and forget a session', async (t) => {
  const bayu = customer('bayu');
  script('first question', [{ status: 400 }]);
  await bayu.say('My first question');
  const olga = await operator(t, bayu.address);
  await olga.sees('No answer:');
  await olga.click('Inspect');
  await olga.sees('Rebuilt from the journal');
  await olga.sees('My first question', olga.region('Side panel'));
  await olga.click('Close panel');

  await olga.click('Ask for a person');
  await olga.sees('A person was asked for');
  await olga.click('Hand back');
  await olga.sees('The bot is back');
  await olga.click('Reset');
  await olga.confirm('Reset');
  await olga.sees('Reset: a new topic');
  await olga.click('Reset');
  await olga.page.getByLabel('Clear the history').check();
  await olga.looksWhole('reset');
  await olga.confirm('Reset');
  await olga.loses('My first question', olga.region('Transcript'));

  await bayu.say('My second question');
  await olga.sees('My second question', olga.region('Transcript'));
  await olga.click('Forget');
  await olga.confirm('Cancel');
  await olga.click('Forget');
  await olga.confirm('Forget');
  await olga.loses('My second question');
});

test('a user’s page: memories, profile, usage, export and erasure', async (t) => {
  const cahya = customer('cahya');
  await cahya.say('My daughter rides a purple tricycle to school.', { profile: { tone: 'formal', size: 'M' } });
  await cahya.say('Send the invoice for the saddle to cahya@example.com');
  await cahya.send({ type: 'close' });
  const olga = await operator(t);
  await olga.follow('Users');
  await olga.sees('Look up a user');
  const lookUp = async (id) => {
    await olga.page.getByLabel('User id').fill(id);
    await olga.click('Look up');
  };
  await lookUp('nobody');
  await olga.sees('Nothing is held for this user');
  await lookUp('cahya');
  const memories = olga.region('Memories');
  await olga.sees('saddle', memories);
  await olga.sees('188', olga.region('Usage'));
  await olga.looksWhole('user');
  await olga.page.getByLabel('Search memories').fill('PURPLE');
  await olga.loses('saddle', memories);
  await olga.click('Forget', memories);
  await olga.confirm('Forget');
  await olga.sees('No memory holds those words');
  await olga.click('Forget tone');
  await olga.confirm('Forget');
  await olga.loses('formal');

  await olga.click('Export');
  assert.doesNotMatch(await downloaded(olga, () => olga.confirm('Download')), /cahya@example|tricycle/);
  await olga.click('Export');
  await olga.page.getByLabel('With real values').check();
  assert.match(await downloaded(olga, () => olga.confirm('Download')), /cahya@example/);

  await olga.click('Erase');
  await olga.page.getByLabel('to confirm').fill('cahy');
  await olga.confirm('Erase for good');
  assert.ok(await olga.page.getByRole('dialog').isVisible());
  assert.doesNotMatch(site.log, /"command":"erase"/);
  await olga.page.getByLabel('to confirm').fill('cahya');
  await olga.confirm('Erase for good');
  await olga.sees('Nothing is held for this user');
  assert.deepEqual(await cahya.items(), []);
});

test('the playground chats in any role, beside the inspector', async (t) => {
  const olga = await operator(t);
  const panel = olga.region('Side panel');
  await olga.follow('Playground');
  await olga.sees('Try your bot');
  await olga.looksWhole('empty-playground');
  script('pay now', [{ tool: 'pay' }], ['Nothing was paid.'], ['A second try.']);
  await olga.type('Please pay now');
  await olga.sees('You sell bicycles.', panel);
  await olga.click('Deny');
  await olga.confirm('Deny');
  await olga.sees('Nothing was paid.');
  await olga.click('Regenerate');
  await olga.sees('A second try.');
  await olga.page.reload();
  await olga.sees('A second try.');
  const user = new URLSearchParams(olga.page.url().split('?')[1]).get('user');
  assert.match(user, /^turnfold-playground:/);
  assert.equal((await customer(user, 'chat-1').status()).channel, 'api');

  await olga.click('New session');
  await olga.sees('Try your bot');
  await olga.page.getByLabel('Role').selectOption('accountant');
  await olga.type('Explain my invoice');
  await olga.sees('You explain invoices.', panel);
  await olga.click('New user');
  await olga.sees('Try your bot');
  assert.ok(!olga.page.url().includes(user.split(':')[1]));
});

test('the overview has charts, partitions, findings and settings', async (t) => {
  await customer('dewa').say('Halo');
  const olga = await operator(t);
  await olga.follow('Overview');
  await olga.sees('Workers are there');
  for (const title of ['Traffic', 'Processing latency']) await olga.region(title).locator('rect.strong').first().waitFor();
  await olga.sees('failed', olga.region('Failures'));
  await olga.sees('commands waiting', olga.region('Lag'));
  await olga.sees('TURNFOLD_JOURNAL', olga.region('Partitions'));
  await olga.sees('fsync', olga.region('Doctor'));
  await olga.follow('60 min');
  await olga.sees('60 min ago');
  await olga.page.locator('summary', { hasText: 'personas' }).click();
  await olga.sees('You sell bicycles.');
  assert.doesNotMatch(await olga.page.content(), /top-secret|\/v1/);
  const checks = () => site.log.split('doctor-shared').length;
  const before = checks();
  await olga.click('Check again');
  await until(() => checks() > before);
  await olga.looksWhole('overview');
});

test('the demo stays open on samples, with no model', async (t) => {
  const { child, match } = await run(['demo', '--console'], /(http:\S+#code=\w+)\s/);
  t.after(() => stop(child));
  const dewi = await visit(t, match[1]);
  await dewi.follow(/orders/);
  await dewi.click('Approve');
  await dewi.sees('ORD-7731 is refunded.');
  await dewi.follow('Playground');
  await dewi.sees('Try your bot');
  await dewi.type('Where is ORD-1?');
  await dewi.sees('The tool has answered.', dewi.region('Transcript'));
  await stop(child);
  assert.equal(child.exitCode, 0);
});
