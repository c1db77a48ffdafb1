package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

const onePartition = "{processor: {partitions: 1}, " + oneTopic + "}"

func (s *site) operator() rpc.Caller {
	conn := must(nats.Connect(s.broker.URL(), nats.Token(s.serviceToken(identity.Ops)), nats.NoReconnect(), nats.Timeout(time.Minute)))
	s.t.Cleanup(conn.Close)
	return rpc.Caller{Conn: conn, Token: func() string { return s.serviceToken(identity.Ops) }}
}

// starting is a start that may wait for an operator.
type starting struct {
	*site
	cancel  func()
	done    chan struct{}
	started *processor.Service
	err     error
}

func (s *site) beginStart() *starting {
	ctx, cancel := context.WithCancel(s.t.Context())
	st := &starting{site: s, cancel: cancel, done: make(chan struct{})}
	options := s.options()
	go func() {
		defer close(st.done)
		st.started, st.err = processor.Start(ctx, options)
	}()
	s.t.Cleanup(st.abandon)
	return st
}

func (st *starting) abandon() {
	st.cancel()
	<-st.done
	st.ended()
}

func (st *starting) ended() bool {
	select {
	case <-st.done:
		if st.started != nil {
			st.service, st.started = st.started, nil
		}
		return true
	default:
		return false
	}
}

func (st *starting) finish() {
	st.t.Helper()
	st.await("the start", st.ended)
	check(st.err)
}

// acceptLosses waits until an instance answers, and returns the losses that it accepted.
func (s *site) acceptLosses() (losses []partition.Loss) {
	s.t.Helper()
	operator := s.operator()
	s.await("an answer about losses", func() bool {
		var err error
		losses, err = ops.GetLosses.Call(s.t.Context(), operator, ops.LossRequest{Accept: true}, nil)
		return err == nil
	})
	return losses
}

func (s *site) awaitLog(text string) {
	s.t.Helper()
	s.await(text+" in the log", func() bool { return strings.Contains(s.log.String(), text) })
}

func (s *site) buckets() users.Buckets {
	ring, streams := s.unlocked()
	return users.Buckets{Ring: ring, Subjects: store.Names{}.Partition(0), Secrets: streams.Secrets, Sessions: streams.Sessions}
}

// cut removes a stream's messages from a sequence on.
func (s *site) cut(name string, from uint64) {
	for _, m := range s.stored(name, ">") {
		if m.Sequence >= from {
			check(s.stream(name).DeleteMsg(s.t.Context(), m.Sequence))
		}
	}
}

func (s *site) end(name string) uint64 { return s.stream(name).CachedInfo().State.LastSeq }

func TestALossStopsThePartitionUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	deleting := func(name string) func(*site, uint64) {
		return func(s *site, _ uint64) { check(s.js.DeleteStream(s.t.Context(), name)) }
	}
	for name, test := range map[string]struct {
		harm   func(s *site, firstTurnsCommit uint64)
		stream string
	}{
		"deleted journal": {deleting("TURNFOLD_JOURNAL"), "journal"},
		"cut journal":     {func(s *site, commit uint64) { s.cut("TURNFOLD_JOURNAL", commit+1) }, "journal"},
		"deleted output":  {deleting("TURNFOLD_OUT"), "output"},
		"deleted secrets": {deleting("KV_TURNFOLD_SECRETS"), "secrets"},
		"deleted sessions, with a short journal": {func(s *site, commit uint64) {
			check(s.stream("TURNFOLD_JOURNAL").Purge(s.t.Context(), jetstream.WithPurgeSequence(commit)))
			check(s.js.DeleteStream(s.t.Context(), "KV_TURNFOLD_SESSIONS"))
		}, "sessions"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, onePartition)
			s.say("ayu", "m1", "first")
			s.expect("window m1")
			commit := s.end("TURNFOLD_JOURNAL")
			s.say("ayu", "m2", "second")
			s.expect("window m2")
			s.stop()
			test.harm(s, commit)

			st := s.beginStart()
			s.awaitLog("is lost from the " + test.stream + " stream")
			wantText(t, s.log.String(), "restore a backup", "turnfold accept-loss")
			s.say("budi", "b1", "sent while it is stopped")
			if st.ended() || len(s.stored("TURNFOLD_OUT", "turnfold.out.*.*.budi")) > 0 {
				t.Fatal("the partition ran")
			}
			s.read = s.end("TURNFOLD_OUT")
			if losses := s.acceptLosses(); len(losses) != 1 || losses[0].Stream != test.stream {
				t.Fatalf("accepted %+v", losses)
			}
			st.finish()
			s.expect("window b1")

			s.restart()
			s.say("ayu", "m3", "third")
			if test.stream == "secrets" {
				s.expect("rejected unavailable")
				s.send("ayu", `{"type":"erase","id":"e"}`)
				if erased := s.expect("erased e"); erased.Seq != 3 {
					t.Errorf("seq %d", erased.Seq)
				}
				s.say("ayu", "m4", "afresh")
				s.expect("window m4")
			} else if window := s.expect("window m3"); window.Seq != 3 || !strings.Contains(string(window.Request), "second") {
				t.Errorf("got seq %d and %s", window.Seq, window.Request)
			}
		})
	}
}

func TestANewInboxIsReadFromItsStart(t *testing.T) {
	s := open(t, onePartition)
	for i := range 5 {
		s.say("ayu", fmt.Sprint("old", i), "before")
		s.next()
	}
	s.stop()
	check(s.js.DeleteStream(t.Context(), "TURNFOLD_IN"))
	s.unlocked() // makes it anew
	var want []string
	for i := range 8 {
		s.say("ayu", fmt.Sprint("new", i), "after")
		want = append(want, fmt.Sprint("window new", i))
	}
	s.start()
	s.expect(want...)
	wantText(t, s.log.String(), "the inbox was cut or made anew")
}

func TestAnInboxThatIsLostBeforeAnyCommitIsReported(t *testing.T) {
	s := open(t, onePartition)
	s.stop()
	s.say("ayu", "m1", "Halo")
	check(s.js.DeleteStream(t.Context(), "TURNFOLD_IN"))
	s.start()
	wantText(t, s.log.String(), "the inbox is gone")
}

func TestALostTombstoneIsReported(t *testing.T) {
	s := open(t, onePartition)
	s.send("ayu", `{"type":"erase","id":"e"}`)
	s.expect("erased e")
	s.say("budi", "m1", "Halo")
	s.expect("window m1")
	s.restart()
	s.stop()
	if strings.Contains(s.log.String(), "data is lost") {
		t.Fatal(s.log.String())
	}
	check(s.stream("KV_TURNFOLD_SECRETS").Purge(t.Context(), jetstream.WithPurgeSubject(s.buckets().SecretsSubject(s.user("ayu").Ref))))
	s.start()
	wantText(t, s.log.String(), "the records of 1 users are gone")
}

func TestAUserWithADamagedKeyRecordCanBeErased(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(record []byte) []byte{
		"a wrong bit in the key": func(record []byte) []byte { record[40] ^= 1; return record },
		"no record at all":       func([]byte) []byte { return []byte("damaged") },
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, onePartition)
			s.say("ayu", "m1", "write to ayu@example.com")
			s.expect("window m1")
			s.stop()
			subject := s.buckets().SecretsSubject(s.user("ayu").Ref)
			must(s.js.Publish(t.Context(), subject, damage(s.stored("KV_TURNFOLD_SECRETS", subject)[0].Data)))
			s.start()
			s.say("ayu", "m2", "hello?")
			s.send("ayu", `{"type":"erase","id":"e"}`)
			s.await("the erasure", func() bool { return len(s.stored("TURNFOLD_OUT", "turnfold.out.erased.>")) == 1 })
			s.expect("erased e")
			s.restart()
			s.say("ayu", "m3", "afresh")
			if window := s.expect("window m3"); window.Seq != 3 || strings.Contains(string(window.Request), "EMAIL") {
				t.Errorf("got seq %d and %s", window.Seq, window.Request)
			}
		})
	}
}

func TestARecordOfALaterFormatQuarantinesNobody(t *testing.T) {
	s := open(t, onePartition)
	s.say("ayu", "m1", "about ORD-7731")
	s.expect("window m1")
	s.restart()
	s.stop()
	subject := s.buckets().RootSubject(s.user("ayu").Ref)
	sound := s.stored("KV_TURNFOLD_SESSIONS", subject)[0].Data
	must(s.js.Publish(t.Context(), subject, []byte("\xa2\x01\x09\x02\x63new"))) // {1: 9, 2: "new"}
	s.say("ayu", "m2", "and?")
	st := s.beginStart()
	s.awaitLog("left to an instance of a later release")
	wantText(t, s.log.String(), "has format 9")
	s.await("a lease that declines the partition", func() bool {
		leases := s.stored("KV_TURNFOLD_META", "$KV.TURNFOLD_META.lease.*")
		return len(leases) == 1 && strings.Contains(string(leases[0].Data), `"declines":[0]`)
	})

	must(s.js.Publish(t.Context(), subject, sound))
	st.finish()
	wantText(t, string(s.expect("window m2").Request), "ORD-7731")
	s.await("readiness", func() bool { status, _ := s.get("/readyz"); return status == http.StatusOK })
}

func TestForgettingALongSessionSparesTheRepliesOfAnother(t *testing.T) {
	s := open(t, "{limits: {burst: 1000}, processor: {partitions: 1}, "+oneTopic+"}")
	exchange := func(session, id, text string) {
		s.send("ayu", fmt.Sprintf(`{"type":"turn","id":%q,"sessionId":%q,"role":"user","content":"hello"}`, id, session))
		s.publish(command("ayu", s.serviceToken(identity.Worker), fmt.Sprintf(`{"type":"turn","id":"re-%s","sessionId":%q,"role":"assistant","content":%q}`, id, session, text)))
		s.expect("window "+id, "reply re-"+id)
	}
	for i := range 45 {
		if i == 40 {
			exchange("other", "o", "PEPAYA")
		}
		exchange("long", fmt.Sprint("m", i), "MANGGIS")
	}
	s.send("ayu", `{"type":"forget","id":"f","sessionId":"long","all":true}`)
	s.expect("closed requested", string(events.Forgotten)+" f")

	var kept string
	for _, m := range s.stored("TURNFOLD_OUT", "turnfold.out.*.*.ayu") {
		kept += string(m.Data)
	}
	wantNoText(t, "the stored events", kept, "MANGGIS")
	wantText(t, kept, "PEPAYA")
}

func TestForgettingDeletesTheStoredEventsThatHeldTheText(t *testing.T) {
	s := open(t, onePartition)
	s.say("ayu", "m1", "about ORD-7731")
	s.answer("ayu", "a1", "m1", "It has shipped")
	s.say("ayu", "m2", "my locker code is MANGGIS")
	s.answer("ayu", "a2", "m2", "MANGGIS, noted")
	s.say("budi", "m2", "mine is MANGGIS too")
	s.expect("window m1", "reply a1", "window m2", "reply a2", "window m2")
	s.send("ayu", `{"type":"forget","id":"f","turnId":"m2"}`)
	s.expect(string(events.Forgotten) + " f")
	var kept string
	for _, m := range s.stored("TURNFOLD_OUT", "turnfold.out.*.*.ayu") {
		kept += string(m.Data)
	}
	wantNoText(t, "the stored events", kept, "MANGGIS")
	wantText(t, kept, "ORD-7731", "It has shipped")
	wantText(t, string(s.stored("TURNFOLD_OUT", "turnfold.out.*.*.budi")[0].Data), "MANGGIS")
}
