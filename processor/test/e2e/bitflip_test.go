package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/killtest"
	"github.com/turnfold/turnfold/processor/internal/logtest"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

var (
	flips         = flag.Uint64("flips", 1, "how many bits to try in each stream, after a stop and after a kill")
	damagedDir    = flag.String("damaged", "", "for the test's own use: a store with a flipped bit")
	damagedStream = flag.String("stream", "", "for the test's own use: the stream that has it")
	attempt       = flag.String("attempt", "", "for the test's own use: what makes this process's ids its own")
)

const streamsFolder = "data/jetstream/TURNFOLD/streams"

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
	folder := killtest.Copy(t, s.dir)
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
					dir := t.TempDir()
					check(os.CopyFS(dir, os.DirFS(map[bool]string{false: running, true: waiting}[stream == "TURNFOLD_IN"])))
					t.Log(flipBit(rand.New(rand.NewPCG(seed, uint64(i))), filepath.Join(dir, streamsFolder, stream)))
					runOnDamage(t, dir, stream)
				})
			}
		}
	}
}

// runOnDamage uses a process of its own, and a second if the first ends itself because its broker hangs.
func runOnDamage(t *testing.T, dir, stream string) {
	for _, attempt := range []string{"", "again"} {
		out, err := exec.Command(os.Args[0], "-test.run=^TestOneDamagedStore$", "-test.v", "-test.timeout="+(3**patience).String(),
			"-patience="+patience.String(), "-damaged="+dir, "-stream="+stream, "-attempt="+attempt).CombinedOutput()
		if attempt == "" && strings.Contains(string(out), "the embedded broker hangs") {
			t.Log("outcome: the process ended itself")
			continue
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, out[:min(len(out), 8000)])
		}
		t.Log(regexp.MustCompile(`outcome: .*`).FindString(string(out)))
		return
	}
}

func TestOneDamagedStore(t *testing.T) {
	if *damagedDir == "" {
		t.Skip("only for TestAFlippedBitLosesNothingOrIsReported")
	}
	broker.HangLimit = min(5*time.Second, *patience/4)
	s := prepare(t, flipConfig)
	s.dir, s.echo = *damagedDir, os.Stderr
	s.survive(filepath.Join(s.dir, streamsFolder, *damagedStream), *damagedStream == "TURNFOLD_IN")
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
		if consumer := regexp.MustCompile(`set up consumer ([\w-]+): `).FindStringSubmatch(log); consumer != nil {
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
		window := s.ask(user, "m4"+*attempt, turn("m4"+*attempt, "fourth, to "+user+"@example.com"))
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
	if indexed := s.stream("TURNFOLD_TIMERS").CachedInfo().State.Msgs; uint64(len(s.stored("TURNFOLD_TIMERS", ">"))) < max(indexed, 1) {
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
		if e := s.ask(user, "m6"+*attempt, turn("m6"+*attempt, "sixth")); e.Type != events.Window {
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
		time.Sleep(2 * broker.HangLimit) // if that is why, the process ends meanwhile
		s.t.Fatal(err)
	}
	window := s.ask(user, "m5"+*attempt, turn("m5"+*attempt, "fourth, to "+user+"@example.com"))
	if window.Type != events.Window {
		s.ask(user, "e", `{"type":"erase","id":"e"}`)
		window = s.ask(user, "m5"+*attempt, turn("m5"+*attempt, "afresh"))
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
