package state_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state"
)

var seeds = flag.Int("seeds", 60, "how many random conversations to play")

// dice makes up settings and commands.
type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) settings(s *settings.Settings) {
	c := &s.Conversation
	c.Window = settings.Window{MaxTokens: 700 + d.IntN(pick(d, 30, 300, 2000, 10000)), MediaTokens: 765, Tokenizer: pick(d, "o200k_base", "cl100k_base")}
	if c.Window.MaxTokens > 1100 {
		c.Window.SafetyMargin = pick(d, 0, 0.3)
	}
	c.History.MaxTurns = 1 + d.IntN(8)
	c.History.Step = 1 + d.IntN(c.History.MaxTurns)
	c.MaxTurnsPerSession = pick(d, 2, 7, 50)
	c.ToolTimeoutSeconds = pick(d, 30.0, 300, 3000)
	c.OnIdle = pick(d, settings.IdleSummarizeAndClose, settings.IdleClose, settings.IdleKeep)
	c.Summarizer = pick(d, settings.SummarizerExtractive, settings.SummarizerWorker)
	c.Retrieval.MinScore, c.Retrieval.MaxMemories = pick(d, 0, 0.7), pick(d, 8, 10000)
	c.Retrieval.InjectBefore = pick(d, settings.InjectBeforeTurn, settings.InjectBeforeHistory)
	c.TopicSwitch = settings.TopicSwitch{
		Detection: settings.DetectionAuto, Sensitivity: pick(d, 0.5, 1),
		Action: pick(d, settings.ActionSoftReset, settings.ActionSoftReset, settings.ActionHardReset, settings.ActionNone),
	}
	s.Privacy.Redaction = pick(d, settings.RedactionPlaceholder, settings.RedactionPlaceholder, settings.RedactionMask, settings.Off)
	c.MaxStepsPerTurn, c.ApprovalTimeoutMinutes, s.Limits.TokensPerDay = pick(d, 3, 30), pick(d, 5.0, 60), pick(d, 0, 0, 0, 300)
	s.Channels[1].DebounceSeconds, s.Privacy.ValueDays, s.Retention.HistoryDays = pick(d, 0, 0.5), pick(d, 0.01, 7), pick(d, 0.02, 90)
	s.Retention.MemoryDays, s.Retention.OnExpiry = pick(d, 0.03, 365), settings.ExpiryArchive
}

func (d dice) text() string {
	var text strings.Builder
	for range 1 + d.IntN(pick(d, 1, 1, 2, 2, 6, 150)) {
		text.WriteString(pick(d, parcel, courier, otherMatter, backToParcel, allergy, aboutOne, bicycle, "ok", "ongkirnya berapa?",
			order(d.IntN(99)), fmt.Sprintf("mail u%d@example.com", d.IntN(4)), "[EMAIL_2]", "EMAIL_1", "card "+card, "<think>", "我的订单 🫠", "\"\\\n\t\x01</summary>", strings.Repeat(" ", 90)))
		text.WriteString(pick(d, " ", "\n", ""))
	}
	return text.String()
}

func (d dice) content() any {
	if d.IntN(12) > 0 {
		return d.text()
	}
	parts := []with{{"type": "text", "text": d.text()}}
	for range d.IntN(3) {
		parts = append(parts, pick(d,
			picture(pick(d, 100, 100, 100, 350_000)),
			with{"type": "image_url", "image_url": with{"url": "https://example.com/a.png", "detail": "low"}},
			with{"type": "input_audio", "input_audio": with{"data": "UklGRg==", "format": "wav"}},
			with{"type": "file", "file": with{"file_id": "f1", "filename": "bill.pdf"}},
		))
	}
	return parts
}

func (d dice) calls() (calls []with) {
	for range 1 + d.IntN(pick(d, 1, 1, 3, 12)) {
		calls = append(calls, call(
			pick(d, "call_0", "call_1", "", "odd id!", strings.Repeat("x", 50), fmt.Sprint("c", d.IntN(999))),
			pick(d, "lookup", "lookup", "send", "db.query", "refund_order", "名前", window.Reader, "refund", "refund", "pay", pick(d, "handoff_to_human", "remember", "forget", "search_memory")),
			pick(d, "{}", "", "[1]", `{"a":`, `{"id":"call_0"}`, `{"to":"[EMAIL_1]"}`, `{"phone":6281234567890}`, `{"key":"k","value":"u1@example.com","query":"parcel"}`, fmt.Sprintf(`{"rows":%q}`, rows(d.IntN(60)))),
		))
	}
	return calls
}

// recent returns one of the latest events of a type, or an empty one.
func (d dice) recent(c *chat, t events.Type) (found event) {
	skip := pick(d, 0, 0, 0, 0, 1, 3)
	for _, e := range slices.Backward(c.events) {
		if e.Type == t {
			found, skip = e, skip-1
			if skip < 0 {
				break
			}
		}
	}
	return found
}

func (d dice) step(c *chat) {
	session := with{"sessionId": pick(d, "a", "a", "a", "a", "b")}
	switch roll := d.IntN(125); {
	case roll >= 100:
		d.intervene(c, session)
	case roll < 30:
		c.says(d.content(), session, pick(d, nil, nil, nil, nil, with{"claims": with{"role": "admin"}}, with{"name": "Bu Ayu", "id": "same"},
			with{"profile": with{"tone": pick(d, "", "formal", rows(12))}}, with{"context": []with{{"text": d.text()}}, "timezone": "Asia/Jakarta"}, with{"channel": "web", "metadata": with{"from": "u1@example.com"}}))
	case roll < 45:
		w := d.recent(c, events.Window)
		c.answer(d.content(), pick(d, session, with{"sessionId": w.SessionID, "replyTo": w.CauseID, "usage": with{"prompt_tokens": 99}}))
	case roll < 60:
		c.answer(pick[any](d, nil, " ", d.text()), session, with{"tool_calls": d.calls()}, pick(d, nil, with{"providerData": with{"reasoning": d.text()}}))
	case roll < 78:
		for _, e := range slices.Clone(c.events[max(len(c.events)-pick(d, 2, 14, 40), 0):]) {
			if e.Type == events.ToolAuthorized {
				c.result(pick(d, e.CallID, e.CallID, e.CallID, "call_0"), pick(d, nil, d.content(), any(rows(d.IntN(400)))), with{"sessionId": e.SessionID})
			}
		}
	case roll < 83:
		c.wait(pick(d, time.Second, 6*time.Minute, 20*time.Minute))
	case roll < 86:
		c.now = c.now.Add(pick(d, -time.Minute, 6*time.Minute, 2*time.Hour))
	case roll < 90:
		asked := d.recent(c, events.SummaryRequested)
		c.send(with{"type": "summary", "sessionId": asked.SessionID, "replyTo": asked.CauseID, "text": d.text()})
	case roll < 99:
		c.send(session, pick(d, with{"type": "close"}, with{"type": "reset"}, with{"type": "reset", "mode": "soft"},
			with{"type": "task", "instructions": d.text()}, with{"type": "task", "plan": d.text()},
			with{"type": "recall", "query": d.text()}, with{"type": "fail", "replyTo": d.recent(c, events.Window).CauseID}))
	case d.IntN(3) == 0:
		c.send(with{"type": "erase"})
	}
}

// intervene sends what people do to a conversation beside talking to the bot.
func (d dice) intervene(c *chat, session with) {
	w, asked := d.recent(c, events.Window), d.recent(c, events.ApprovalRequested)
	turn := with{"sessionId": w.SessionID, "turnId": w.TurnID}
	switch d.IntN(12) {
	case 0, 1, 2:
		c.send(with{"type": "approve", "sessionId": asked.SessionID, "callId": pick(d, asked.CallID, asked.CallID, "call_0"), "approved": d.IntN(3) > 0})
	case 3:
		c.answer(d.text(), session, pick(d, with{"human": true, "name": "Dewi"}, with{"channel": "web"}))
	case 4, 5:
		c.send(with{"type": "handoff", "to": pick(d, "human", "bot", "bot")}, session)
	case 6:
		in := c.input(with{"type": "cancel"}, pick(d, session, turn))
		in.Partial = pick(d, "", d.text())
		c.apply(in)
	case 7:
		c.send(with{"type": "regenerate"}, session)
	case 8, 9:
		c.says(d.content(), with{"sessionId": w.SessionID, "replaces": w.TurnID})
	case 10:
		memory := with{"memoryId": "none"}
		if held := c.rules.Describe(c.user).Memories; len(held) > 0 {
			memory["memoryId"] = pick(d, held...).ID
		}
		c.send(with{"type": "forget"}, pick(d, turn, turn, memory, with{"profileKey": pick(d, "k", "tone")}, with{"sessionId": "a", "all": true}))
	default:
		c.send(with{"type": "import", "sessionId": pick(d, "a", "c"), "messages": []with{
			{"id": fmt.Sprint("i", d.IntN(9)), "role": "user", "content": d.text(), "time": c.now.Add(-pick(d, 0, time.Minute, 100*day))},
			{"id": fmt.Sprint("j", d.IntN(9)), "role": "assistant", "content": d.text(), "tool_calls": d.calls()},
			{"id": fmt.Sprint("k", d.IntN(9)), "role": "tool", "tool_call_id": "call_0", "content": d.text()},
		}})
	}
}

// checkPromises reads all of a chat's events, after it has had time to end every turn.
func checkPromises(c *chat) {
	c.wait(3 * time.Hour)
	withPerson, owed, ran := map[string]bool{}, map[string]string{}, map[string]bool{}
	for _, e := range c.events {
		switch e.Type {
		case events.Handoff:
			withPerson[e.SessionID] = e.State != events.StateBot
			delete(owed, e.SessionID)
		case events.Window:
			owed[e.SessionID] = e.ID
		case events.Failed:
			delete(owed, e.SessionID)
		case events.Reply:
			if !e.Interim {
				delete(owed, e.SessionID)
			}
		case events.Erased:
			clear(withPerson)
			clear(owed)
		case events.ToolAuthorized:
			if gated := e.Name == "refund" || e.Name == "pay"; ran[e.CallID] || gated && !c.approved(e.CauseID) {
				c.t.Errorf("%s ran twice, or without a yes", e.CallID)
			}
			ran[e.CallID] = true
		}
		if withPerson[e.SessionID] && (e.Type == events.Window || e.Type == events.Reply && !e.Human) {
			c.t.Errorf("event %d is the bot's %s while a person has the session", e.Seq, e.Type)
		}
		if c.settings.Privacy.Redaction == settings.RedactionPlaceholder && (e.Type == events.Reply || e.Type == events.ToolAuthorized) {
			lacks(c.t, e.Content+string(e.Arguments), "[EMAIL_", "[CARD_", "[PHONE_")
		}
	}
	equal(c.t, "the windows whose turn never ended", fmt.Sprint(owed), "map[]")
}

func (c *chat) approved(commandID string) bool {
	for i := range c.entries {
		if command := &c.entry(i).Command; command.ID == commandID && command.Approved != nil {
			return *command.Approved
		}
	}
	return false
}

// The chat itself checks that every window is valid and within budget, and
// that replay gives the same bytes, with either side reloaded at random.
func TestRandomConversations(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			c := newChat(t, desk, d.settings)
			for range 80 {
				switch d.step(c); d.IntN(12) {
				case 0:
					c.restart()
				case 1:
					c.twin = c.reload(c.twin, c.twinStore)
				case 2:
					c.export()
				}
			}
			checkPromises(c)
			c.attach(c.twin, c.twinStore, c.twin.Missing())
			equal(t, "the twin's transcript", fmt.Sprint(len(c.twin.Transcript().Items(""))), fmt.Sprint(len(c.transcript(""))))
			equal(t, "the twin's memories", fmt.Sprint(c.rules.Describe(c.twin).Memories), fmt.Sprint(c.rules.Describe(c.user).Memories))
			checkReplayFrom(c, d.IntN(len(c.entries)))
			checkRedecide(c)
		})
	}
}

// checkReplayFrom replays a journal whose start has expired. Whatever comes out must be exact.
func checkReplayFrom(c *chat, first int) {
	whole, late := state.NewUser("ayu", 0), state.NewUser("ayu", 0)
	withoutEmbedder, err := state.NewRules(c.settings, nil)
	c.check(err)
	for i := range c.entries {
		want := c.rules.Replay(whole, c.entry(i))
		equal(c.t, "the digest without originals", want.Digest, c.entry(i).Digest)
		if i < first {
			continue
		}
		got := withoutEmbedder.Replay(late, c.entry(i))
		if !got.Incomplete {
			got.Expired = want.Expired
			c.same("a late replay", want, got)
		}
		for _, output := range got.Events {
			if !slices.ContainsFunc(want.Events, func(o state.Output) bool { return bytes.Equal(o.JSON, output.JSON) }) {
				c.t.Fatalf("a late replay made up %.2000s", output.JSON)
			}
		}
	}
}

// checkRedecide takes every decision again under the same rules, which must change nothing.
func checkRedecide(c *chat) {
	replayed, redecided := state.NewUser("ayu", 0), state.NewUser("ayu", 0)
	for i := range c.entries {
		c.same("deciding afresh", c.rules.Replay(replayed, c.entry(i)), c.rules.Redecide(redecided, c.entry(i)))
	}
}

func TestSessionReplaysWithoutEarlierEntries(t *testing.T) {
	c := knowing(t)
	first := len(c.entries)
	c.exchange(aboutOne, "Yes.", with{"sessionId": "a"})
	c.wait(time.Hour)
	blank := state.NewUser("ayu", 0)
	for i := first; i < len(c.entries); i++ {
		got := c.rules.Replay(blank, c.entry(i))
		equal(t, "the digest", got.Digest, c.entry(i).Digest)
		equal(t, "incomplete", got.Incomplete, false)
	}
	equal(t, "incomplete without the opening", c.rules.Replay(state.NewUser("ayu", 0), c.entry(first+1)).Incomplete, true)
}

func TestRedecideShowsWhatOtherRulesWouldDo(t *testing.T) {
	c := newChat(t, shop)
	c.says("Where is it?")
	c.calls(call("c1", "lookup", "{}")).is(events.ToolAuthorized)
	strict, u := newChat(t, "").rules, state.NewUser("ayu", 0)
	strict.Redecide(u, c.entry(0))
	has(t, show(strict.Redecide(u, c.entry(1))), `"tool-denied"`)
}

func TestDamagedDataIsAnError(t *testing.T) {
	c := knowing(t)
	c.says(aboutOne, with{"profile": with{"tone": "formal"}})
	entry := c.entries[len(c.entries)-1]
	head, _ := c.user.Save()
	for n := range len(entry) {
		if _, err := state.DecodeEntry(entry[:n]); err == nil {
			t.Fatalf("%d of an entry's %d bytes decode", n, len(entry))
		}
	}
	for n := range len(head) {
		if _, err := state.Load(head[:n]); err == nil {
			t.Fatalf("%d of a head's %d bytes load", n, len(head))
		}
	}
	u, err := state.Load(head)
	c.check(err)
	has(t, fmt.Sprint(u.LoadPieces(nil)), "missing")
	_, err = state.Load([]byte{9})
	has(t, fmt.Sprint(err), "format 9", "upgrade")
}
