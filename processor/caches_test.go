package processor

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

func TestEvictedUsersReturnWholeFromTheDiskCache(t *testing.T) {
	const crowd = 80
	i := startInstance(t, instanceOptions(t, "processor: {partitions: 1, cacheMegabytes: 1, fsync: false}"))
	i.work(echoRequest)
	channel := i.outsider(events.PartyChannel)
	mail := func(user, round int) string { return fmt.Sprintf("u%d.%d@example.com", user, round) }
	talk := func(round int) {
		var all sync.WaitGroup
		for user := range crowd {
			all.Go(func() {
				turn := client.UserTurn("", "Write to "+mail(user, round))
				turn.Metadata = []byte(`{"padding":"` + strings.Repeat("x ", 8000) + `"}`)
				wantIn(t, i.ask(channel, fmt.Sprint("u", user), turn), mail(user, 0), mail(user, round))
			})
		}
		all.Wait()
	}
	talk(0)
	talk(1)
	wantIn(t, i.page("/metrics"), fmt.Sprintf(`turnfold_user_loads_total{source="broker"} %d`+"\n", crowd), `turnfold_user_loads_total{source="disk"}`)

	// A copy on disk must not bring the old wrapping of its key back.
	orPanic(ops.Rotate(t.Context(), i.operator(), i.options.Dir, ops.KeepOldKey))
	talk(2)
	orPanic(0, i.env.Buckets(0).ScanSecrets(t.Context(), 1, 0, func(ref keyring.Ref, secrets users.Secrets, _ uint64) error {
		if secrets.Key.Master() != i.env.Ring.Current() {
			t.Errorf("the key of %s has the old wrapping", ref)
		}
		return nil
	}))
}

func TestOnlyTheDefaultCacheGrowsForActiveUsers(t *testing.T) {
	s := &Service{options: instanceOptions(t, "processor: {cacheMegabytes: 7}")}
	if usual, peak := s.cacheBytes(); usual != 7<<20 || peak != usual {
		t.Errorf("a set size gives %d to %d bytes", usual, peak)
	}
	s.options = instanceOptions(t, "")
	if usual, peak := s.cacheBytes(); usual <= 0 || usual > defaultCacheBytes || peak < usual {
		t.Errorf("the default gives %d to %d bytes", usual, peak)
	}
}
