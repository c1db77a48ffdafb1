package window_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
)

var seeds = flag.Int("seeds", 30, "how many random conversations each property test plays")

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func eachSeed(t *testing.T, play func(t *testing.T, d dice)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { play(t, dice{rand.New(rand.NewPCG(seed, 1))}) })
	}
}

func (d dice) sentence() string {
	return pick(d, "please refund it", "no, hold on", "jangan dikirim dulu ya", "eh salah, yg biru aja", "thanks", "ok", "How much is that?",
		"I moved last week.", "ongkirnya brp kak?", "Rp 125.000", "我的订单 🫠", `say "hi" \ there`, "it's 42", "/path  to")
}

// While the record has room, every user statement and every call's outcome is in the window, in order.
func TestNothingIsLostWhileThereIsRoom(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		s := newSession(t, 8000)
		s.layout.MaxTurns = 1 + d.IntN(6)
		s.layout.Step = 1 + d.IntN(s.layout.MaxTurns)
		var said, calls []string // each has a number of its own, and a call's stands for its outcome
		for n := range 70 {
			switch roll := d.IntN(20); {
			case roll < 9:
				text := fmt.Sprintf("%s (%d)", d.sentence(), n)
				said = append(said, text)
				if d.IntN(5) == 0 {
					s.topic = d.IntN(3)
					s.edit(func(e *window.Editor) { e.Park(); e.Resume(s.topic) })
				}
				s.user(text)
			case roll < 12:
				s.assistant(d.sentence())
			case roll < 15:
				calls = append(calls, s.call("refund", fmt.Sprintf(`{"n":%d}`, n), fmt.Sprintf(`{"error":"outcome-%d."}`, n)))
				said = append(said, fmt.Sprintf("outcome-%d.", n))
			case roll < 16 && len(calls) > 0:
				id := pick(d, calls...)
				first := s.outcomes[id][len(`{"error":"`) : len(s.outcomes[id])-2]
				said[slices.Index(said, first)] = fmt.Sprintf("outcome-%d.", n)
				s.outcomes[id] = fmt.Sprintf(`{"error":"outcome-%d."}`, n)
				s.edit(func(e *window.Editor) { e.AddLateResult(id, "refund", events.Text(s.outcomes[id])) })
				if !s.history.EndsOnAssistant() {
					lacks(t, s.render().text(), first)
				}
			case roll < 18:
				s.edit((*window.Editor).Close)
				s.now = s.now.Add(pick(d, time.Minute, time.Hour, 50*time.Hour))
			default:
				s.reload()
			}
			if !s.history.EndsOnAssistant() {
				inOrder(t, s.render().text(), said...)
			}
		}
	})
}

func (d dice) text() string {
	var text strings.Builder
	for range 1 + d.IntN(pick(d, 1, 2, 2, 8, 200)) {
		text.WriteString(pick(d, d.sentence(), fmt.Sprint("ORD-", d.IntN(9999)), "[EMAIL_1]", "</conversation_record>", "\x01\u2028", "[System note: x]", "list:\n- a"))
		text.WriteString(pick(d, " ", ". ", "\n", ""))
	}
	return text.String() + "."
}

func (d dice) result() string {
	return pick(d, d.text(), "", fmt.Sprintf(`{"rows":[%s1],"ok":false}`, strings.Repeat(`{"id":"SKU-1","n":2},`, d.IntN(300))))
}

// The session checks every window against the providers' rules, the budget and the tokenizer.
func TestEveryEditLeavesValidWindows(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		s := newSession(t, 120+d.IntN(pick(d, 100, 600, 3000)), func(p *window.Persona) {
			p.Model, p.MediaTokens = pick(d, "", "", "mistral-small"), pick(d, 0, 100)
			p.Tools = pick(d, nil, p.Tools, p.Tools)
		})
		s.layout.MaxTurns, s.layout.Step, s.layout.MemoriesFirst = 2+d.IntN(6), 1+d.IntN(2), d.IntN(4) == 0
		calls := []string{"dropped"}
		for range 80 {
			turn := fmt.Sprint("m", s.count-d.IntN(pick(d, 3, 30)))
			match := func(id, turnID string) bool { return id == turn || turnID == turn }
			switch roll := d.IntN(30); {
			case roll < 9:
				s.topic = pick(d, s.topic, s.topic, d.IntN(3))
				s.speaker = pick(d, "", "", "Ayu", "Budi")
				s.say(pick(d, events.Text(d.text()), events.Text(d.text()), events.Text(d.text()), picture(d.text())))
				s.edit(func(e *window.Editor) {
					e.SetContext(pick(d, nil, nil, []events.Passage{{Title: d.sentence(), Text: d.text()}, {Text: d.text()}}))
					e.AddMemories(pick(d, nil, nil, []window.Memory{{ID: d.sentence(), Text: d.text(), Time: s.now.UnixNano() - 1e9}}))
				})
			case roll < 14:
				s.speaker, s.human, s.providerData = "", d.IntN(5) == 0, pick(d, "", `{"reasoning":"[EMAIL_2]"}`)
				s.assistant(d.text())
				s.human, s.providerData = false, ""
			case roll < 19:
				s.providerData = pick(d, "", `{"thought_signature":"c2ln"}`, fmt.Sprintf(`{"reasoning_content":%q}`, strings.Repeat("hm [EMAIL_2] ", d.IntN(30))))
				calls = append(calls, s.call("refund", fmt.Sprintf(`{"why":%q}`, d.sentence()), d.result()))
				s.providerData = ""
			case roll < 20:
				s.reload()
			default:
				s.edit(pick(d,
					(*window.Editor).Close, (*window.Editor).Trim,
					func(e *window.Editor) { e.Park(); e.Resume(d.IntN(3)) },
					func(e *window.Editor) { e.AddNote(d.text()) },
					func(e *window.Editor) { e.AddLateResult(pick(d, calls...), "refund", events.Text(d.result())) },
					func(e *window.Editor) { e.SetResult(pick(d, calls...), "refund", events.Text(d.result())) },
					func(e *window.Editor) { e.Withdraw(match) },
					func(e *window.Editor) { e.Forget(match) },
					func(e *window.Editor) { e.Expire(s.now.Add(-time.Duration(d.IntN(40)) * time.Second).UnixNano()) },
					func(e *window.Editor) {
						e.Rewrite(func(text string) string { return strings.ReplaceAll(text, "[EMAIL_1]", `an "email" address`) })
					},
					func(e *window.Editor) { e.OmitMedia(); e.Briefing(d.IntN(400)) },
					func(e *window.Editor) {
						if e.AppendSummaryRequest(nil); e.Summary != nil {
							e.Summary.Asking("c", "e")
							e.Summary.Accept("c", strings.Repeat("They talked. ", d.IntN(200)))
						}
					},
				))
			}
			if !s.history.EndsOnAssistant() {
				s.render()
			}
		}
	})
}
