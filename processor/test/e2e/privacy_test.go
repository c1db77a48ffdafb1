package e2e

import (
	"context"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// unlocked returns the store as someone with the master key sees it.
func (s *site) unlocked() (*keyring.Ring, *store.Streams) {
	ctx := context.Background()
	provisioner := must(store.NewProvisioner(ctx, s.conn, s.settings))
	streams := must(provisioner.Streams(ctx, must(provisioner.Meta(ctx))))
	deployment := must(keyring.ReadDeployment(ctx, streams.Meta, store.Names{}))
	return must(keyring.Open(func() ([][]byte, error) { return s.keys.Master, nil }, deployment.Key)), streams
}

func (s *site) user(id string) *users.User {
	ring, streams := s.unlocked()
	hash := fnv.New32a()
	must(hash.Write([]byte(events.Escape(id))))
	subjects := store.Names{}.Partition(int(hash.Sum32()) % s.settings.Processor.Partitions)
	buckets := users.Buckets{Ring: ring, Subjects: subjects, Secrets: streams.Secrets, Sessions: streams.Sessions}
	return must(buckets.Load(s.t.Context(), users.Fresh{}, []keyring.Ref{ring.Ref(id)}))[0]
}

func (s *site) records() (records []journal.Record) {
	for _, m := range s.stored("TURNFOLD_JOURNAL", ">") {
		records = append(records, must(journal.Read(store.Message{Seq: m.Sequence, Data: m.Data})).Records...)
	}
	return records
}

// readable returns all of a user's journal that the master key opens.
func (s *site) readable(id string) (text string) {
	ring, _ := s.unlocked()
	u := s.user(id)
	for _, record := range s.records() {
		for _, key := range []*keyring.Key{u.Key, ring.Shared()} {
			if key != nil && record.User == u.Ref {
				plain, _ := key.Open(u.Ref, record.Sealed)
				text += string(plain)
			}
		}
	}
	return text
}

func TestPlantedTextIsNowhereInTheClear(t *testing.T) {
	s := open(t, "")
	const user, marker, email = "+6281255500143", "quokka-marmalade", "sari.marker@example.com"
	token := s.userToken(user)
	s.publish(command(user, token, turn("m1", marker+", write to "+email)))
	s.answer(user, "a1", "m1", "I will write to [EMAIL_1]")
	s.publish(command(user, token, `{"type":"`+marker+`","id":"bad"}`))
	wantNoText(t, "the window", string(s.expect("window m1").Request), email, user)
	wantText(t, s.expect("reply a1").Content, email)
	s.expect("rejected invalid")
	s.await("the inbox's purge", func() bool { return len(s.stored("TURNFOLD_IN", ">")) == 0 })
	_, metrics := s.get("/metrics")
	wantText(t, metrics, `turnfold_events_total{type="window"} 1`, `turnfold_rejections_total{code="invalid"} 1`, "turnfold_ready 1")
	s.stop()

	secrets := []string{marker, email, token, user[1:]}
	wantNoText(t, "the metrics", metrics, secrets...)
	for _, stream := range []string{"TURNFOLD_JOURNAL", "TURNFOLD_TIMERS", "KV_TURNFOLD_SESSIONS", "KV_TURNFOLD_SECRETS", "KV_TURNFOLD_META"} {
		for _, m := range s.stored(stream, ">") { // these are sealed even on a broker that encrypts nothing
			wantNoText(t, stream, m.Subject+string(m.Data), secrets...)
		}
	}
	wantText(t, s.readable(user), marker)
	wantNoText(t, "the opened journal", s.readable(user), email, token)
	s.stopAll()
	wantNoText(t, "the log", s.log.String(), secrets...)
	check(filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			wantNoText(t, path, string(must(os.ReadFile(path))), secrets...)
		}
		return err
	}))
}

func TestOriginalsGoOnceTheirDaysAreOver(t *testing.T) {
	s := open(t, "privacy: {valueDays: 0.00004}")
	s.say("ayu", "m1", "write to ayu@example.com")
	s.expect("window m1")
	if s.user("ayu").Secrets.Originals == nil {
		t.Fatal("the originals were not stored ahead of the window")
	}
	s.send("ayu", `{"type":"close","id":"c"}`)
	s.await("the originals to go", func() bool { return s.user("ayu").Secrets.Originals == nil })
}

func TestAnErasureDestroysOneUserAndTouchesNoOther(t *testing.T) {
	s := open(t, oneTopic)
	others := []string{">", "a.b@example.com", "auth0|7", "名前"}
	for _, user := range append(others, "*") {
		s.say(user, "m1", "my locker is LCK-4471")
		if window := s.expect("window m1"); window.UserID != user || window.Seq != 1 {
			t.Fatalf("%q got the window of %q with seq %d", user, window.UserID, window.Seq)
		}
	}
	s.restart() // so that there are snapshots
	wantText(t, s.readable("*"), "LCK-4471")
	snapshots := len(s.stored("KV_TURNFOLD_SESSIONS", "$KV.TURNFOLD_SESSIONS.*.*.*"))

	s.send("*", `{"type":"erase","id":"e1"}`)
	s.expect("erased e1")
	wantNoText(t, "the opened journal", s.readable("*"), "LCK-4471")
	if u := s.user("*"); u.Key != nil || u.State != nil || len(s.stored("KV_TURNFOLD_SESSIONS", "$KV.TURNFOLD_SESSIONS.*.*.*")) >= snapshots {
		t.Fatalf("left after the erasure: %+v", u)
	}
	if left := s.stored("TURNFOLD_OUT", "turnfold.out.window.>"); len(left) != len(others) {
		t.Fatalf("%d windows are left", len(left))
	}

	s.restart()
	s.send("*", `{"type":"erase","id":"e1"}`)
	s.say("*", "m1", "my locker is LCK-4471")
	s.answer("*", "a1", "m1", "LCK-4471 it is")
	s.expect("rejected superseded")
	s.say("*", "m2", "which locker is mine?")
	wantNoText(t, "the window", string(s.expect("window m2").Request), "LCK-4471")
	for _, user := range others {
		s.say(user, "m2", "which locker is mine?")
		wantText(t, string(s.expect("window m2").Request), "LCK-4471")
	}
}
