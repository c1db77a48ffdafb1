package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/storage/disk"
)

var smallDisk = flag.String("smalldisk", "", "a folder on a file system of about 100 MB, such as a tmpfs, which a test will fill")

// publisher returns a function that sends a user's turn from outside the broker.
func (s *site) publisher(user string) func(id string) error {
	conn := must(nats.Connect(s.broker.URL(), nats.Token(s.userToken(user))))
	s.t.Cleanup(conn.Close)
	return func(id string) error {
		_, err := must(jetstream.New(conn)).PublishMsg(s.t.Context(), command(user, s.userToken(user), turn(id, "turn "+id)))
		return err
	}
}

func TestPublishersAreRefusedBeforeTheDiskIsFull(t *testing.T) {
	s := open(t, onePartition)
	var free atomic.Uint64
	watcher := &disk.Watcher{
		Dir: s.dir, Server: s.broker.Storage(broker.Options{Dir: s.dir}), Log: zerolog.New(&s.log),
		Measure: func(string) (disk.Space, error) { return disk.Space{Free: free.Load(), Total: 100 << 20}, nil },
	}
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { watcher.Run(ctx) })
	defer watching.Wait()
	defer stop()

	s.awaitLog("refusing new commands")
	wantText(t, watcher.Problem().Error(), s.dir, "is full")
	send := s.publisher("ayu")
	wantText(t, fmt.Sprint(send("refused")), "disk is full")
	free.Store(50 << 20)
	s.awaitLog("has room again")
	check(send("m1"))
	s.expect("window m1")
}

func TestTheBrokersStorageCanBeOpenedAgain(t *testing.T) {
	s := open(t, onePartition)
	send := s.publisher("ayu")
	check(send("m1"))
	s.expect("window m1")
	s.stop()
	check(s.broker.Storage(broker.Options{Dir: s.dir}).ReopenStorage())
	check(send("m2"))
	s.start()
	wantText(t, string(s.expect("window m2").Request), "turn m1")
	if consumers := s.stream("TURNFOLD_IN").CachedInfo().State.Consumers; consumers != 1 {
		t.Errorf("%d consumers, so requests are carried out twice", consumers)
	}
}

func TestWorkResumesAfterTheDiskWasReallyFull(t *testing.T) {
	if *smallDisk == "" {
		t.Skip("only with -smalldisk")
	}
	if space := must(disk.Measure(*smallDisk)); space.Total > 1<<30 {
		t.Fatal("-smalldisk is too large to fill")
	}
	t.Setenv("TMPDIR", *smallDisk)
	s := prepare(t, "{limits: {burst: 1000000}, processor: {partitions: 1, inboxMegabytes: 16}, "+oneTopic+"}")
	s.startAll()
	send := s.publisher("ayu")
	var acknowledged []string
	for round := range 3 {
		// Another program takes all the room at once, while turns come in.
		filler := filepath.Join(s.dir, "filler")
		var filling sync.WaitGroup
		filling.Go(func() { _ = os.WriteFile(filler, make([]byte, 200<<20), 0o600) })
		for i := 0; ; i++ {
			id := fmt.Sprint(round, "-", i)
			if send(id) != nil {
				break
			}
			acknowledged = append(acknowledged, id)
		}
		filling.Wait()
		s.await("/readyz to name the disk", func() bool {
			_, body := s.get("/readyz")
			return strings.Contains(body, "the disk of "+s.dir+" is full")
		})
		wantText(t, fmt.Sprint(send("refused")), "disk is full")
		check(os.Remove(filler))
		s.await("readiness", func() bool { status, _ := s.get("/readyz"); return status == http.StatusOK })
	}
	s.await("a turn to be taken", func() bool { return send("last") == nil })
	answered := map[string]int{}
	for answered["last"] == 0 {
		e, _ := s.next()
		if e.Type != events.Closed {
			answered[e.CauseID]++
		}
	}
	for _, id := range acknowledged {
		if answered[id] != 1 {
			t.Errorf("%s was answered %d times", id, answered[id])
		}
	}
	t.Logf("%d turns; the storage was opened again %d times", len(acknowledged), strings.Count(s.log.String(), "opened its files again"))
}
