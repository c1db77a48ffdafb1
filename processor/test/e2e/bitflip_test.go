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

// notServed marks the failures that a check of every file may mend.
const notServed = "not served:"

var wayOut = regexp.MustCompile(`accept-loss|a backup|delete the msgs/index.db`)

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

// runOnDamage uses a process of its own, and a second if the first ends itself because its
// broker hangs, or reports a loss and needs the last way out, which is a check of every file.
func runOnDamage(t *testing.T, dir, stream string) {
	for _, attempt := range []string{"", "again"} {
		out, err := exec.Command(os.Args[0], "-test.run=^TestOneDamagedStore$", "-test.v", "-test.timeout="+(3**patience).String(),
			"-patience="+patience.String(), "-damaged="+dir, "-stream="+stream, "-attempt="+attempt).CombinedOutput()
		if attempt == "" && strings.Contains(string(out), "the embedded broker hangs") {
			t.Log("outcome: the process ended itself")
			continue
		}
		if attempt == "" && err != nil && reportsLoss(string(out)) && strings.Contains(string(out), notServed) {
			t.Log("outcome: needs a check of every file")
			for _, index := range must(filepath.Glob(filepath.Join(dir, streamsFolder, "*", "msgs", "index.db"))) {
				check(os.Remove(index))
			}
			continue
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, out[:min(len(out), 8000)])
		}
		t.Log(regexp.MustCompile(`outcome: .*`).FindString(string(out)))
		return
	}
}

func reportsLoss(log string) bool {
	return strings.Contains(log, "is lost") || strings.Contains(log, "user quarantined") || strings.Contains(log, "files are damaged")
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
	outcome := s.startOnDamage(folder)
	if outcome == needsBackup {
		return
	}
	var missing []string
	for _, user := range flipUsers {
		window, mended := s.askOrMend(user, "m4"+*attempt)
		if mended {
			outcome = "quarantined"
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
			// The broker's checksum leaves out where a header ends, and such a command is only malformed.
			return reportsLoss(s.log.String()) || backlog && len(s.stored("TURNFOLD_OUT", "turnfold.out.rejected.>")) > 0
		})
	}
	s.t.Log("outcome:", outcome)

	// The broker may check its files at this start, and only now drop what follows the damage.
	s.stopAll()
	s.log = logtest.Buffer{}
	if s.startOnDamage(folder) == needsBackup {
		return
	}
	for _, user := range flipUsers {
		if _, mended := s.askOrMend(user, "m6"+*attempt); mended && !strings.Contains(s.log.String(), "is lost") {
			s.t.Fatalf("%s %s is quarantined again after a restart", notServed, user)
		}
	}
}

const needsBackup = "needs the backup"

// startOnDamage starts the site, doing what its log asks for, and returns what that took.
func (s *site) startOnDamage(folder string) (outcome string) {
	s.startBroker()
	st := s.beginStart()
	s.await("a start or a report", func() bool {
		return st.ended() || wayOut.MatchString(s.log.String())
	})
	switch log := s.log.String(); {
	case st.ended() && st.err != nil, strings.Contains(log, "restore the META bucket"):
		wantText(s.t, fmt.Sprint(st.err, log), "a backup")
		s.t.Log("outcome:", needsBackup)
		return needsBackup
	case strings.Contains(log, "move its folder away"):
		st.abandon()
		s.stopAll()
		if consumer := regexp.MustCompile(`set up consumer ([\w-]+): `).FindStringSubmatch(log); consumer != nil {
			check(os.RemoveAll(filepath.Join(folder, "obs", consumer[1])))
		} else {
			check(os.RemoveAll(folder))
		}
		s.log = logtest.Buffer{}
		return s.startOnDamage(folder)
	case strings.Contains(log, "delete the msgs/index.db"):
		s.t.Fatal(notServed, " the log asks for a check")
	case st.ended():
		return "no loss"
	}
	s.await(notServed+" the start", func() bool { s.acceptLosses(); return st.ended() })
	check(st.err)
	return "accepted"
}

// askOrMend returns the window of a user's turn, and whether the user had to be mended for it.
func (s *site) askOrMend(user, id string) (window *events.Event, mended bool) {
	window = s.ask(user, id, turn(id, "fourth, to "+user+"@example.com"))
	if window.Code == events.CodeUnavailable {
		return s.mend(user, id+"-mended"), true
	}
	if window.Type != events.Window {
		s.t.Fatalf("%s gets %+v", user, window)
	}
	return window, false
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
			s.t.Fatalf("%s %s got no answer to %s: %v", notServed, user, id, err)
		}
		if e := must(events.DecodeEvent(m.Data)); e.CauseID == id {
			return e
		}
	}
}

// mend rebuilds a quarantined user, or erases one whose key is gone, and returns their next window.
func (s *site) mend(user, id string) *events.Event {
	if err := ops.Rebuild(s.t.Context(), s.operator(), replay.RebuildOptions{AcceptLoss: true}, func(replay.Rebuilt) error { return nil }); err != nil {
		time.Sleep(2 * broker.HangLimit) // if that is why, the process ends meanwhile
		s.t.Fatal(err)
	}
	window := s.ask(user, id, turn(id, "fourth, to "+user+"@example.com"))
	if window.Type != events.Window {
		s.ask(user, "erase-"+id, `{"type":"erase","id":"erase-`+id+`"}`)
		window = s.ask(user, id, turn(id, "afresh"))
	}
	if window.Type != events.Window {
		s.t.Fatalf("%s %s still gets %+v", notServed, user, window)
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
