package store_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

func (s *outsideServer) lower(yaml string) (deferred []string) {
	s.t.Helper()
	s.provision(yaml)
	limits, err := s.provisioner(yaml).LowerLimits(s.t.Context())
	noError(s.t, err)
	for _, limit := range limits {
		deferred = append(deferred, limit.Setting)
	}
	return deferred
}

func TestALowerLimitWaitsUntilItRemovesNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t, "jetstream {}")
	s.provision("")
	for range 40 {
		for _, subject := range []string{"turnfold.in.ayu", events.DefaultNamespace.Out(events.Reply, "default", "ayu")} {
			_, err := s.js.Publish(t.Context(), subject, make([]byte, 64<<10))
			noError(t, err)
		}
	}
	const low = "limits: {waitingPerUser: 10}\nprocessor: {inboxMegabytes: 1, eventsMegabytes: 1}"
	if got := strings.Join(s.lower(low), " "); got != "limits.waitingPerUser processor.inboxMegabytes processor.eventsMegabytes" {
		t.Errorf("deferred: %s", got)
	}
	for _, name := range []string{"TURNFOLD_IN", "TURNFOLD_OUT"} {
		if kept := s.stream(name).CachedInfo().State.Msgs; kept != 40 {
			t.Errorf("%s kept %d of 40", name, kept)
		}
		noError(t, s.stream(name).Purge(t.Context()))
	}

	if deferred := s.lower(low); deferred != nil {
		t.Errorf("deferred: %s", deferred)
	}
	in, out := s.stream("TURNFOLD_IN").CachedInfo().Config, s.stream("TURNFOLD_OUT").CachedInfo().Config
	if in.MaxMsgsPerSubject != 10 || in.MaxBytes != 1<<20 || out.MaxBytes != 1<<20 {
		t.Errorf("the limits are %d, %d and %d", in.MaxMsgsPerSubject, in.MaxBytes, out.MaxBytes)
	}
	s.provision("")
	in, out = s.stream("TURNFOLD_IN").CachedInfo().Config, s.stream("TURNFOLD_OUT").CachedInfo().Config
	if in.MaxMsgsPerSubject != 10_000 || in.MaxBytes <= 1<<20 || out.MaxBytes != -1 {
		t.Errorf("raised again, the limits are %d, %d and %d", in.MaxMsgsPerSubject, in.MaxBytes, out.MaxBytes)
	}
}

// Each user sends one command more than the new limit, so at most moments the limit would just fit.
func TestLoweringALimitUnderTrafficKeepsEveryAcknowledgedCommand(t *testing.T) {
	t.Parallel()
	s := startServer(t, "jetstream {}")
	s.provision("")
	for round := range 5 {
		noError(t, s.stream("TURNFOLD_IN").Purge(t.Context()))
		limit := 100 - 10*round
		yaml := fmt.Sprintf("limits: {waitingPerUser: %d}", limit)
		provisioner := s.provisioner(yaml)
		var acknowledged atomic.Uint64
		var publishers sync.WaitGroup
		for user := range 4 {
			publishers.Go(func() {
				for range limit + 1 {
					if _, err := s.js.Publish(t.Context(), fmt.Sprint("turnfold.in.", user), nil); err == nil {
						acknowledged.Add(1)
					}
				}
			})
		}
		_, err := provisioner.LowerLimits(t.Context())
		publishers.Wait()
		noError(t, err)
		if kept := s.stream("TURNFOLD_IN").CachedInfo().State.Msgs; kept != acknowledged.Load() {
			t.Fatalf("%d commands were acknowledged and %d kept", acknowledged.Load(), kept)
		}
	}
}

func TestAPauseThatADeadInstanceLeftIsEnded(t *testing.T) {
	t.Parallel()
	s := startServer(t, "jetstream {}")
	s.provision("")
	config := s.stream("TURNFOLD_IN").CachedInfo().Config
	config.Subjects = []string{"turnfold.paused.TURNFOLD_IN"}
	_, err := s.js.UpdateStream(t.Context(), config)
	noError(t, err)
	noError(t, s.provisioner("").Resume(t.Context()))
	_, err = s.js.Publish(t.Context(), "turnfold.in.ayu", nil)
	noError(t, err)
}

func TestFollowReportsAStatusThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	s := startServer(t, "jetstream {}")
	inbox := s.provision("").Inbox
	_, err := s.js.Publish(t.Context(), "turnfold.in.ayu", nil)
	noError(t, err)
	// The consumer's limit changes behind the follower's back, and more messages complete its first pull.
	var once sync.Once
	err = inbox.Follow(t.Context(), "turnfold.part.>", 1, func(store.Message, uint64) error {
		once.Do(func() {
			stream := s.stream("TURNFOLD_IN")
			config := (<-stream.ListConsumers(t.Context()).Info()).Config
			config.MaxRequestBatch = 5
			_, err := stream.UpdateConsumer(t.Context(), config)
			noError(t, err)
			for range 1000 {
				noError(t, s.conn.Publish("turnfold.in.ayu", nil))
			}
		})
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "409 Exceeded MaxRequestBatch of 5") {
		t.Errorf("got %v", err)
	}
}
