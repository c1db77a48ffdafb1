package ops_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

func (s *site) rebuild(o replay.RebuildOptions) (results []replay.Rebuilt) {
	check(ops.Rebuild(s.t.Context(), s.operator, o, func(r replay.Rebuilt) error {
		results = append(results, r)
		return nil
	}))
	return results
}

func (s *site) wantRebuilt(o replay.RebuildOptions, result, note string) {
	s.t.Helper()
	if got := s.rebuild(o); len(got) != 1 || got[0].Result != result || !strings.Contains(got[0].Note, note) || note == "" && got[0].Note != "" {
		s.t.Fatalf("rebuilt %+v, want %s with the note %q", got, result, note)
	}
}

func (s *site) wantUnavailable(user string) {
	s.t.Helper()
	if e := s.say(user, "", "Hello?"); e.Code != events.CodeUnavailable {
		s.t.Fatalf("got %+v", e)
	}
}

// past gives a user a memory, and an open session with an original. It returns the last window.
func (s *site) past(user string) *events.Event {
	s.say(user, "earlier", "My locker code is MANGGIS")
	s.order(user, "earlier", events.CommandClose)
	return s.say(user, "", "Write to ayu@example.com")
}

func TestADeletedOrDamagedSnapshotIsRebuiltFromTheJournal(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(stored){"deleted": stored.deleteSnapshot, "damaged": stored.damageSnapshot} {
		for _, noticed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " noticed ", noticed), func(t *testing.T) {
				t.Parallel()
				s := outside(t, "")
				window := s.past("ayu")
				before := s.held("ayu")
				s.stop()
				s.start() // its claim moves the checkpoint past the user's last commit
				s.stop()
				harm(s.stored("ayu"))
				s.start()
				if noticed {
					s.wantUnavailable("ayu")
				}

				s.wantRebuilt(replay.RebuildOptions{}, replay.FromJournal, "")
				s.stop()
				s.stored("ayu").trimJournal()
				s.start()
				if after := s.held("ayu"); after != before {
					t.Errorf("before:\n%s\nafter:\n%s", before, after)
				}
				if reply := s.answer(window, "To [EMAIL_1]"); reply.Content != "To ayu@example.com" || reply.Seq != window.Seq+1 {
					t.Errorf("got %+v", reply)
				}
			})
		}
	}
}

func TestATrimmedJournalNeverReplacesAFullerState(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	s.past("ayu")
	s.stop()
	s.stored("ayu").trimJournal()
	s.start()
	window := s.say("ayu", "new", "Is the shop open today?")
	before := s.held("ayu")

	s.stored("ayu").deleteSnapshot() // the owner still has the user in memory
	s.wantRebuilt(replay.RebuildOptions{User: "ayu"}, replay.FromSnapshot, "")
	s.stop()
	s.start()
	if after := s.held("ayu"); after != before || !strings.Contains(after, "MANGGIS") {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}

	s.stop()
	s.stored("ayu").damageSnapshot()
	s.start()
	s.wantRebuilt(replay.RebuildOptions{User: "ayu"}, replay.Refused, "--accept-loss")
	s.wantUnavailable("ayu")
	s.wantRebuilt(replay.RebuildOptions{User: "ayu", AcceptLoss: true}, replay.FromJournal, "only what the journal still has")
	if reply := s.answer(window, "It is."); reply.Seq != window.Seq+1 {
		t.Errorf("got %+v", reply)
	}
}

func TestAnUnreadableEntryStopsOneUserUntilARebuild(t *testing.T) {
	t.Parallel()
	s := outside(t, "conversation: {idleTimeoutMinutes: 60}")
	window := s.past("ayu")
	neighbour := "budi"
	for replay.PartitionOf(neighbour, partitions) != replay.PartitionOf("ayu", partitions) {
		neighbour += "i"
	}
	s.stop()
	ayu := s.stored("ayu")
	ayu.appendRecord(journal.Record{User: ayu.ref, Generation: 1, Sealed: []byte("damaged")})
	s.start()

	s.wantUnavailable("ayu")
	if e := s.say(neighbour, "", "Hello"); e.Type != events.Window {
		t.Errorf("the neighbour got %+v", e)
	}
	s.await("one quarantined user", func() bool { return s.quarantined() == 1 })

	s.wantRebuilt(replay.RebuildOptions{OnlyQuarantined: true}, replay.FromSnapshot, "cannot be read were left out: 1")
	s.stop()
	s.start()
	if reply := s.answer(window, "To [EMAIL_1]"); reply.Content != "To ayu@example.com" || s.quarantined() != 0 {
		t.Errorf("got %+v", reply)
	}
	s.wantText("the state", s.held("ayu"), []string{"MANGGIS"})
}

func TestARebuildArmsTimersAgain(t *testing.T) {
	t.Parallel()
	s := outside(t, "conversation: {idleTimeoutMinutes: 0.05}")
	s.say("ayu", "", "Hello")
	s.stop()
	check(must(s.js.Stream(t.Context(), "TURNFOLD_TIMERS")).Purge(t.Context()))
	s.start()
	s.rebuild(replay.RebuildOptions{})
	s.await("the idle close", func() bool { return !s.show("ayu", "default").Open })
}

// busy has a few users talk without pause, each awaiting its window, until stop is called.
func (s *site) busy() (stop func()) {
	done := make(chan struct{})
	var talkers sync.WaitGroup
	for talker := range 4 {
		talkers.Go(func() {
			seqs := map[string]uint64{}
			for i := 0; ; i++ {
				user := fmt.Sprintf("talker%d-%d", talker, i/5) // so that new keys are made too
				e := s.say(user, "", fmt.Sprintf("Write to t%d@example.com", i))
				seqs[user]++
				if e.Type != events.Window || e.Seq != seqs[user] {
					s.t.Errorf("%s got %+v for turn %d", user, e, seqs[user])
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	return func() { close(done); talkers.Wait() }
}

func TestTurnsGoOnDuringARebuild(t *testing.T) {
	t.Parallel()
	s := embedded(t, "conversation: {topicSwitch: {detection: off}}")
	s.crowd(300, 2)
	stop := s.busy()
	for range 3 {
		for _, r := range s.rebuild(replay.RebuildOptions{}) {
			if r.Result != replay.FromJournal || r.Note != "" {
				t.Errorf("%+v", r)
			}
		}
	}
	stop()
	s.wantVerified()
}
