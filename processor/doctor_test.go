package processor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/health"
)

// diagnose returns the doctor's findings, one a line.
func (i *testInstance) diagnose() string {
	var text strings.Builder
	for _, f := range orPanic(ops.Diagnose(i.t.Context(), i.operator())) {
		if (f.Advice == "") != (f.Level == health.OK) {
			i.t.Errorf("every finding but ok must say what to do: %+v", f)
		}
		fmt.Fprintf(&text, "%s %s: %s\n", f.Level, f.Check, f.Message)
	}
	return text.String()
}

func TestTheDoctorFindsWhatIsWrong(t *testing.T) {
	t.Parallel()
	i := startInstance(t, instanceOptions(t, "processor: {partitions: 1}"))
	wantIn(t, i.diagnose(), "warning workers: no worker is running", "ok fsync", "ok marks", "ok keys", "ok clock", " disk: ", "ok consumers", "ok streams")

	channel, js := i.outsider(events.PartyChannel), orPanic(jetstream.New(i.conn))
	orPanic(0, channel.Send(t.Context(), "ayu", client.UserTurn("", "Halo")))
	i.await("the window is reported", func() bool { return strings.Contains(i.log.String(), "no worker takes the waiting windows") })
	wantIn(t, i.page("/metrics"), "turnfold_no_worker 1")
	wantIn(t, i.diagnose(), "problem workers: no worker is running, and windows wait (1)")

	i.work(echoRequest)
	i.ask(channel, "ayu", client.UserTurn("", "Lagi"))
	found := i.diagnose()
	wantIn(t, found, "ok workers", "warning consumers: events wait in channel-default")
	if strings.Contains(found, "problem") {
		t.Errorf("a working installation has a problem:\n%s", found)
	}

	orPanic(0, os.Remove(filepath.Join(i.options.Dir, "keys", "master.key")))
	orPanic(0, js.DeleteConsumer(t.Context(), "TURNFOLD_OUT", "tools"))
	inbox := orPanic(js.Stream(t.Context(), "TURNFOLD_IN")).CachedInfo().Config
	inbox.MaxAge = time.Hour
	orPanic(js.UpdateStream(t.Context(), inbox))
	output := orPanic(js.Stream(t.Context(), "TURNFOLD_OUT")).CachedInfo()
	output.Config.MaxBytes = int64(output.State.Bytes) + 1
	orPanic(js.UpdateStream(t.Context(), output.Config))
	orPanic(0, orPanic(js.Stream(t.Context(), "TURNFOLD_JOURNAL")).Purge(t.Context()))
	wantIn(t, i.diagnose(), "problem keys: ", "master.key", "problem consumers: the consumer tools is missing",
		"problem streams: TURNFOLD_OUT holds", "problem streams: TURNFOLD_IN is set up so that the broker deletes", "problem marks: data of partition 0 is lost from the journal")
}

func TestTheDoctorComparesInstances(t *testing.T) {
	t.Parallel()
	options := instanceOptions(t, "processor: {partitions: 1}")
	options.NATS = startNATS(t, "jetstream {limits {max_ack_pending: 10}}").ClientURL()
	first := startInstance(t, options)
	options.Settings = orPanic(settings.Parse("", []byte("processor: {partitions: 1}\nconversation: {maxTurnsPerSession: 3}")))
	second := startInstance(t, options)
	first.await("each has seen the other", func() bool {
		return len(first.coordinator.Load().Roster()) == 2 && len(second.coordinator.Load().Roster()) == 2
	})
	wantIn(t, first.diagnose(), "warning instances: their settings differ", "note fsync", "workers hands out at most 9")

	if done := orPanic(ops.ReloadAll(t.Context(), first.operator())); len(done) != 2 || done[0].ID == "" || done[0].ID != done[1].ID {
		t.Errorf("got %+v", done)
	}
	if found := first.diagnose(); strings.Contains(found, "differ") {
		t.Errorf("after a reload of both:\n%s", found)
	}
}

func TestABusyWorkerIsThereAndADeadOneIsNot(t *testing.T) {
	t.Parallel()
	i := startInstance(t, instanceOptions(t, "processor: {partitions: 1, fsync: false}"))
	config := orPanic(orPanic(jetstream.New(i.conn)).Consumer(t.Context(), "TURNFOLD_OUT", "workers")).CachedInfo().Config
	config.AckWait = time.Second
	orPanic(orPanic(jetstream.New(i.conn)).UpdateConsumer(t.Context(), "TURNFOLD_OUT", config))
	orPanic(0, i.outsider(events.PartyChannel).Send(t.Context(), "ayu", client.UserTurn("", "Halo")))

	// It takes one window, asks for no more, and only reports progress.
	window := orPanic(orPanic(orPanic(jetstream.New(i.outsider(events.PartyWorker).Conn())).Consumer(t.Context(), "TURNFOLD_OUT", "workers")).Next())
	taken := time.Now()
	i.await("it counts as there long after it took the window", func() bool {
		orPanic(0, window.InProgress())
		return time.Since(taken) > 3*config.AckWait && i.workerPresent(t.Context())
	})
	i.await("its silence is noticed", func() bool { return !i.workerPresent(t.Context()) })
}
