package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/logtest"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

var flips = flag.Uint64("flips", 1, "how many bits to try in each stream, after a stop and after a kill")

const flipConfig = "{processor: {partitions: 2}, " + oneTopic + "}"

var flipUsers = []string{"ayu", "budi", "citra", "dewi"}

// storeToFlip returns a folder in which each user has a memory, an original and two open turns.
// With backlog, a third turn of each waits in the inbox.
func storeToFlip(t *testing.T, killed, backlog bool) string {
	s := prepare(t, flipConfig)
	s.startAll()
	for _, user := range flipUsers {
		s.say(user, "m0", "my locker code is MANGGIS")
		s.answer(user, "a0", "m0", "Noted")
		s.send(user, `{"type":"close","id":"c"}`)
		s.say(user, "m1", "first, write to "+user+"@example.com")
		s.expect("window m0", "reply a0", "closed requested", "window m1")
	}
	s.restart()
	for _, user := range flipUsers {
		s.say(user, "m2", "second")
		s.expect("window m2")
	}
	if backlog {
		s.stop()
		for _, user := range flipUsers {
			s.say(user, "m3", "third")
		}
	}
	if !killed {
		s.stopAll()
	}
	folder := t.TempDir()
	check(os.CopyFS(folder, os.DirFS(s.dir))) // of a running store, it is what a kill leaves
	s.stopAll()
	return folder
}

// flipBit changes one bit of a stream's files, most often of its messages.
func flipBit(rng *rand.Rand, folder string) string {
	var paths []string
	check(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && must(entry.Info()).Size() > 0 {
			paths = append(paths, path)
		}
		return err
	}))
	path := paths[rng.IntN(len(paths))]
	if blocks := slices.DeleteFunc(paths, func(p string) bool { return !strings.HasSuffix(p, ".blk") }); len(blocks) > 0 && rng.IntN(4) > 0 {
		path = blocks[rng.IntN(len(blocks))]
	}
	data := must(os.ReadFile(path))
	at := rng.IntN(len(data))
	data[at] ^= 1 << rng.IntN(8)
	check(os.WriteFile(path, data, 0o600))
	return fmt.Sprintf("byte %d of %d in %s", at, len(data), strings.TrimPrefix(path, folder))
}

func TestAFlippedBitLosesNothingOrIsReported(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		running, waiting := storeToFlip(t, killed, false), storeToFlip(t, killed, true)
		for i, stream := range []string{
			"TURNFOLD_IN", "TURNFOLD_JOURNAL", "TURNFOLD_OUT", "TURNFOLD_TIMERS", "KV_TURNFOLD_SECRETS", "KV_TURNFOLD_SESSIONS", "KV_TURNFOLD_META",
		} {
			for seed := range *flips {
				t.Run(fmt.Sprint(stream, " killed ", killed, " seed ", seed), func(t *testing.T) {
					t.Parallel()
					s, backlog := prepare(t, flipConfig), stream == "TURNFOLD_IN"
					check(os.CopyFS(s.dir, os.DirFS(map[bool]string{false: running, true: waiting}[backlog])))
					folder := filepath.Join(s.dir, "data/jetstream/TURNFOLD/streams", stream)
					t.Log(flipBit(rand.New(rand.NewPCG(seed, uint64(i))), folder))
					s.survive(folder, backlog)
				})
			}
		}
	}
}

// survive takes the documented ways out, and checks that whatever is missing was reported.
func (s *site) survive(folder string, backlog bool) {
	s.startBroker()
	st := s.beginStart()
	s.await("a start or a report", func() bool {
		return st.ended() || strings.Contains(s.log.String(), "accept-loss") || strings.Contains(s.log.String(), "a backup")
	})
	switch log := s.log.String(); {
	case st.ended() && st.err != nil, strings.Contains(log, "restore the META bucket"):
		wantText(s.t, fmt.Sprint(st.err, log), "a backup")
		s.t.Log("outcome: needs the backup")
		return
	case strings.Contains(log, "move its folder away"):
		st.abandon()
		s.stopAll()
		if consumer := regexp.MustCompile(`consumer ([\w-]+): `).FindStringSubmatch(log); consumer != nil {
			check(os.RemoveAll(filepath.Join(folder, "obs", consumer[1])))
		} else {
			check(os.RemoveAll(folder))
		}
		s.log = logtest.Buffer{}
		s.survive(folder, backlog)
		return
	}
	outcome := "no loss"
	if !st.ended() {
		outcome = "accepted"
		s.await("the start", func() bool { s.acceptLosses(); return st.ended() })
		check(st.err)
	}
	var missing []string
	for _, user := range flipUsers {
		window := s.ask(user, "m4", turn("m4", "fourth, to "+user+"@example.com"))
		if window.Code == events.CodeUnavailable {
			outcome, window = "quarantined", s.mend(user)
		}
		text, seq := string(window.Request), uint64(6)
		if backlog {
			seq++
		}
		if window.Seq != seq || !strings.Contains(text, "first, write to [EMAIL_1]") || !strings.Contains(text, "second") || !strings.Contains(text, "fourth, to [EMAIL_1]") {
			missing = append(missing, fmt.Sprint("something of ", user, ", whose seq is ", window.Seq))
		}
		s.wantNoNumberTwice(user)
	}
	if timers := len(s.stored("TURNFOLD_TIMERS", ">")); timers == 0 || uint64(timers) < s.stream("TURNFOLD_TIMERS").CachedInfo().State.Msgs {
		missing = append(missing, "timers")
	}
	if len(missing) > 0 {
		outcome = strings.TrimPrefix(outcome+", reported", "no loss, ")
		s.t.Log("missing:", missing)
		s.await("a report of the loss", func() bool {
			return strings.Contains(s.log.String(), "is lost") || strings.Contains(s.log.String(), "user quarantined")
		})
	}
	s.t.Log("outcome:", outcome)
	s.restart()
	for _, user := range flipUsers {
		if e := s.ask(user, "m6", turn("m6", "sixth")); e.Type != events.Window {
			s.t.Errorf("after a restart %s got %+v", user, e)
		}
	}
}

// ask sends a user's command and returns the event that it causes.
func (s *site) ask(user, id, body string) *events.Event {
	s.t.Helper()
	heard := must(s.conn.SubscribeSync("turnfold.out.*.*." + user))
	defer func() { check(heard.Unsubscribe()) }()
	s.send(user, body)
	for {
		m, err := heard.NextMsg(*patience)
		if err != nil {
			s.t.Fatalf("%s got no answer to %s: %v", user, id, err)
		}
		if e := must(events.DecodeEvent(m.Data)); e.CauseID == id {
			return e
		}
	}
}

// mend rebuilds a quarantined user, or erases one whose key is gone, and returns their next window.
func (s *site) mend(user string) *events.Event {
	if err := ops.Rebuild(s.t.Context(), s.operator(), replay.RebuildOptions{AcceptLoss: true}, func(replay.Rebuilt) error { return nil }); err != nil {
		s.t.Fatal(err)
	}
	window := s.ask(user, "m5", turn("m5", "fourth, to "+user+"@example.com"))
	if window.Type != events.Window {
		s.ask(user, "e", `{"type":"erase","id":"e"}`)
		window = s.ask(user, "m5", turn("m5", "afresh"))
	}
	if window.Type != events.Window {
		s.t.Fatalf("%s still gets %+v", user, window)
	}
	return window
}

func (s *site) wantNoNumberTwice(user string) {
	var last uint64
	for _, m := range s.stored("TURNFOLD_OUT", "turnfold.out.*.*."+user) {
		e := must(events.DecodeEvent(m.Data))
		if e.Seq != 0 && e.Seq <= last {
			s.t.Errorf("%s of %s has seq %d after %d", e.Type, user, e.Seq, last)
		}
		last = max(last, e.Seq)
	}
}
