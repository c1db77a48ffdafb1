package upgrade

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/killtest"
	"github.com/turnfold/turnfold/processor/internal/logtest"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

// timerDue is after the timeout of the tool call that the fixtures left open.
var timerDue = time.Date(2027, 1, 2, 17, 42, 0, 0, time.UTC)

// site is this build, running on a copy of a folder.
type site struct {
	*client
	dir     string
	service *processor.Service
}

func start(t *testing.T, folder fs.FS) *site {
	s := &site{dir: t.TempDir()}
	check(os.CopyFS(s.dir, folder))
	for _, key := range must(filepath.Glob(s.dir + "/keys/*")) {
		check(os.Chmod(key, 0o600))
	}
	config := must(settings.Parse("format1.yaml", must(os.ReadFile("testdata/format1.yaml"))))
	config.Privacy.ValueDays, config.Retention.HistoryDays = 36500, 36500
	var log logtest.Buffer
	s.service = must(processor.Start(t.Context(), processor.Options{
		Dir: s.dir, Listen: "127.0.0.1:0", Settings: config, Log: zerolog.New(&log).Level(zerolog.InfoLevel),
	}))
	t.Cleanup(func() {
		check(s.service.Close())
		if t.Failed() || strings.Contains(log.String(), `"level":"error"`) {
			t.Error(log.String())
		}
	})
	s.client = connect(t, s.service.URL(), s.dir)
	return s
}

func fixture(t *testing.T, name string) fs.FS {
	archive := must(zip.OpenReader("testdata/format1-" + name + ".zip"))
	t.Cleanup(func() { check(archive.Close()) })
	return archive
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	for _, name := range []string{"stopped", "killed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, fixture(t, name))
			s.findJournal()
			s.findOpenSession()
			s.findMemories()
			s.findOffloadedResult()
			s.findErasures()
			s.findTimer()
		})
	}
}

// A user is stored in the new format at their next snapshot, so a store can hold both for good.
func TestAnUpgradeSurvivesAKillHalfWay(t *testing.T) {
	t.Parallel()
	first := start(t, fixture(t, "killed"))
	first.findMemories()
	first.findTimer()
	first.say("ayu", "other", "h1", "Is the PEPAYA shop open?")

	s := start(t, os.DirFS(killtest.Copy(t, first.dir)))
	s.wantText("a session since the upgrade", string(s.say("ayu", "other", "h2", "And on Sunday?").Request), "PEPAYA")
	s.wantText("a value from before it", s.answer("ayu", "default", "a5", "To [EMAIL_1]").Content, "ayu@example.com")
	s.findJournal()
	s.findOffloadedResult()
	s.findErasures()
}

func (s *site) findOpenSession() {
	reply := s.answer("ayu", "default", "a5", "I will write to [EMAIL_1] and call [PHONE_1].")
	if reply.Content != "I will write to ayu@example.com and call 0812-3456-7890." || reply.Channel != "whatsapp" || string(reply.Metadata) != `{"chat":43}` || reply.Seq != 7 {
		s.t.Errorf("the answer to a window from before the upgrade gave %+v", reply)
	}
	s.send(identity.Channel, "ayu", turn("a4", "default", "user", "Send the invoice to ayu@example.com", fields{
		"profile": fields{"tone": "formal"}, "channel": "whatsapp", "metadata": fields{"chat": 42},
	}))
	window := s.say("ayu", "default", "a6", "Send the invoice today, to ayu@example.com")
	if window.Seq != reply.Seq+1 {
		s.t.Errorf("a repeat from before the upgrade was not ignored: seq %d follows %d", window.Seq, reply.Seq)
	}
	s.wantText("the window", string(window.Request),
		"Never promise a delivery date.", "Find the parcel", "formal", "The invoice goes to [EMAIL_1].", "call me on [PHONE_1]", "today, to [EMAIL_1]")
	s.wantText("a long session's window", string(s.say("fajar", "default", "f9", "Kode untuk masuk masih belum datang").Request), "tidak menerima kode")
}

func (s *site) findMemories() {
	for user, memory := range map[string][2]string{"ayu": {"locker code", "MANGGIS"}, "gita": {"broken lamp", "KELAPA"}, "fajar": {"sepatu ukuran", "42"}} {
		recalled := s.do(identity.Ops, user, events.Recalled, fields{"type": "recall", "id": "recall", "sessionId": "new", "query": memory[0], "minScore": 0})
		s.wantText(user+"'s memory", string(must(json.Marshal(recalled.Memories))), memory[1])
	}
}

func (s *site) findOffloadedResult() {
	if window := s.say("budi", "default", "b3", "What is in parcel P200 of that order?"); strings.Contains(string(window.Request), "RAMBUTAN") {
		s.t.Error("the result is not offloaded")
	}
	page := s.call("budi", "b3", events.Window, "read_tool_result", `{"id":"call-b1","find":"P200"}`)
	s.wantText("the page of an offloaded result", string(page.Request), "RAMBUTAN")
}

func (s *site) findErasures() {
	s.send(identity.Channel, "dewi", turn("d1", "default", "user", "My secret word is DURIAN, and I am dewi@example.com"))
	if window := s.say("dewi", "default", "d3", "Hello again"); window.Seq != 3 || strings.Contains(s.export("dewi"), "DURIAN") {
		s.t.Errorf("an erased user came back with seq %d and %s", window.Seq, s.export("dewi"))
	}
	if export := s.export("eko"); strings.Contains(export, "SALAK") || !strings.Contains(export, "NANAS") {
		s.t.Errorf("a user who returned after an erasure has %s", export)
	}
}

func (s *site) findTimer() {
	if time.Now().After(timerDue) {
		await(s.t, "the timeout of a tool call", func() bool { return strings.Contains(s.export("citra"), `"timer-`) })
	}
}

func (s *site) findJournal() {
	_, journal, _ := strings.Cut(s.export("gita"), `"journal"`)
	s.wantText("the exported journal", journal, "The KELAPA lamp came broken", "https://shop.example/lamp.jpg", "I am sorry about the lamp.")

	var replayed strings.Builder
	must(ops.Replay.Call(s.t.Context(), s.operator(), ops.ReplayRequest{}, func(event jsontext.Value) error {
		replayed.Write(event)
		return nil
	}))
	s.wantText("the replay", replayed.String(), "MANGGIS", "ORD-5512", "They are in the north warehouse.", "kata sandi")
	tally := must(ops.Verify.Call(s.t.Context(), s.operator(), ops.ReplayRequest{}, func(replay.Finding) error { return nil }))
	if tally.Differences+tally.Unreadable > 0 {
		s.t.Errorf("verify: %+v", tally)
	}
}

func (s *site) operator() rpc.Caller {
	return rpc.Caller{Conn: s.ops, Token: func() string { return s.token(identity.Ops) }}
}

func (s *site) export(user string) string {
	var out strings.Builder
	must(ops.Export(s.t.Context(), s.operator(), ops.ExportRequest{User: user}, &out))
	return out.String()
}

func (s *site) wantText(what, text string, wanted ...string) {
	s.t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			s.t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}
