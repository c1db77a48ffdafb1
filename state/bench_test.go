package state_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state"
)

// load feeds the fold as the processor does, with text that repeats words but not sentences.
type load struct {
	rules *state.Rules
	texts []string
	entry []byte
	n     int
}

func newLoad(t testing.TB, config string) *load {
	d := dice{rand.New(rand.NewPCG(1, 1))}
	l := &load{rules: newChat(t, config, detecting).rules}
	words := strings.Fields(strings.Join([]string{parcel, courier, otherMatter, allergy, bicycle, aboutTwo}, " "))
	for range 20011 {
		var text []string
		for range 8 + d.IntN(20) {
			text = append(text, pick(d, words...))
		}
		l.texts = append(l.texts, strings.Join(text, " "))
	}
	return l
}

func (l *load) text() string { return l.texts[l.n%len(l.texts)] }

func (l *load) apply(u *state.User, role events.Role, c events.Command) {
	l.n++
	c.Type, c.ID, c.SessionID, c.Role = events.CommandTurn, fmt.Sprint(l.n), events.DefaultSession, role
	at := morning.Add(time.Duration(l.n) * time.Millisecond)
	l.entry = l.rules.Apply(u, state.Input{Time: at, Command: c, Sender: identity.Sender{Role: "user", Locale: "en"}}).Entry.Append(l.entry[:0])
	l.rules.Deadline(u)
}

func (l *load) exchange(u *state.User) {
	l.apply(u, events.RoleUser, events.Command{Content: events.Text(l.text())})
	l.apply(u, events.RoleAssistant, events.Command{Content: events.Text(l.text())})
}

// An operation is a user turn and its answer.
func BenchmarkExchange(b *testing.B) {
	for _, age := range []int{0, 5000} {
		b.Run(fmt.Sprint("from turn ", age), func(b *testing.B) {
			l, u := newLoad(b, shop), state.NewUser("ayu", 0)
			for range age {
				l.exchange(u)
			}
			b.ReportAllocs()
			for i := 1; b.Loop(); i++ {
				if l.exchange(u); age == 0 && i%100 == 0 {
					u = state.NewUser("ayu", 0)
				}
			}
		})
	}
}

// An operation is a call and its result, under a long system prompt.
func BenchmarkToolStep(b *testing.B) {
	l, u := newLoad(b, strings.Replace(shop, "You help", strings.Repeat("Be kind and exact. ", 400), 1)), state.NewUser("ayu", 0)
	l.exchange(u)
	result := events.Text(rows(30))
	b.ReportAllocs()
	for b.Loop() {
		l.apply(u, events.RoleAssistant, events.Command{ToolCalls: []events.ToolCall{{ID: "c", Function: events.FunctionCall{Name: "lookup", Arguments: `{"id":7}`}}}})
		l.apply(u, events.RoleTool, events.Command{ToolCallID: "c", Content: result})
	}
}

func BenchmarkLongTurn(b *testing.B) {
	for _, size := range []int{10_000, 100_000, 700_000} {
		b.Run(fmt.Sprint(size, " bytes"), func(b *testing.B) {
			l, u := newLoad(b, shop), state.NewUser("ayu", 0)
			text := strings.Join(l.texts, " ")
			b.SetBytes(int64(size))
			for b.Loop() {
				l.apply(u, events.RoleUser, events.Command{Content: events.Text(text[l.n%1000*999:][:size])})
			}
		})
	}
}

func BenchmarkSaveAndLoad(b *testing.B) {
	for _, exchanges := range []int{1, 20} {
		b.Run(fmt.Sprint(exchanges, " exchanges"), func(b *testing.B) {
			l, u := newLoad(b, shop), state.NewUser("ayu", 0)
			for range exchanges {
				l.exchange(u)
			}
			var head []byte
			for b.Loop() {
				head, _ = u.Save()
				if _, err := state.Load(head); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(head)), "head-bytes")
		})
	}
}

func TestSessionOfOneTurnIsSmall(t *testing.T) {
	l := newLoad(t, strings.Replace(shop, "You help", strings.Repeat("Be kind and exact. ", 400), 1))
	l.exchange(state.NewUser("warm", 0))
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	users, before := make([]*state.User, 5000), heap()
	for i := range users {
		users[i] = state.NewUser(fmt.Sprint("user", i), 0)
		l.apply(users[i], events.RoleUser, events.Command{Content: events.Text(l.text())})
	}
	held := (heap() - before) / len(users)
	head, _ := users[0].Save()
	t.Logf("%d bytes of heap, estimated as %d; %d bytes saved", held, users[0].Size(), len(head))
	if estimate := users[0].Size(); held > 3400 || len(head) > 1700 || estimate < held*2/3 || estimate > held*2 {
		t.Error("that is too much, or badly estimated")
	}
	runtime.KeepAlive(l)
}
