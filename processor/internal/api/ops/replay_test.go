package ops_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

const shop = `
personas: {user: {systemPrompt: You help shoppers., allowedTools: [find_order]}}
`

// shopChat changes its topic and calls a tool.
func (s *site) shopChat(user string) {
	s.answer(s.say(user, "", "My parcel has not arrived and the courier has no tracking, call 0812-3456-7890"), "I will call [PHONE_1] about the parcel delivery.")
	s.answer(s.say(user, "", "Different question: how do I cook beef rendang with coconut milk?"), "Simmer the beef in coconut milk and spices.")
	s.answer(s.say(user, "tools", "Where is ORD-7731?"), "", "find_order")
}

func TestAReplayGivesThePublishedEventsRedacted(t *testing.T) {
	t.Parallel()
	s := outside(t, shop)
	s.shopChat("ayu")
	between := time.Now()
	s.shopChat("budi")
	s.order("ayu", "", events.CommandClose)

	replayed, text := s.replay(replay.Selection{})
	s.wantText("the replay", text, []string{"I will call [PHONE_1]"}, "3456")
	consumer := must(s.js.OrderedConsumer(t.Context(), "TURNFOLD_OUT", jetstream.OrderedConsumerConfig{FilterSubjects: []string{"turnfold.out.>"}}))
	if pending := consumer.CachedInfo().NumPending; int(pending) != len(replayed) {
		t.Fatalf("%d events were published and %d replayed", pending, len(replayed))
	}
	for _, again := range replayed {
		first := must(events.DecodeEvent(must(consumer.Next()).Data()))
		if first.ID != again.ID || string(first.Request) != string(again.Request) {
			t.Errorf("published %+v, replayed %+v", first, again)
		}
	}

	for _, sel := range []replay.Selection{
		{User: "budi"}, {User: "nobody"}, {Session: "tools"}, {Session: "default", From: between},
		{From: between}, {To: between}, {User: "ayu", From: between}, {From: time.Now().Add(time.Hour)},
	} {
		want := slices.DeleteFunc(slices.Clone(replayed), func(e *events.Event) bool {
			return sel.User != "" && e.UserID != sel.User || sel.Session != "" && e.SessionID != sel.Session ||
				e.Time.Before(sel.From) || !sel.To.IsZero() && e.Time.After(sel.To)
		})
		got, _ := s.replay(sel)
		if !slices.EqualFunc(got, want, func(a, b *events.Event) bool { return a.ID == b.ID }) {
			t.Errorf("%+v selects %d events, want %d", sel, len(got), len(want))
		}
	}
	s.wantVerified()
}

func TestAReplayIsPublishedApartFromTheOutput(t *testing.T) {
	t.Parallel()
	s := embedded(t, shop)
	s.shopChat("ayu")
	apart, live := must(s.sdk.Conn().SubscribeSync("turnfold.replay.a=2Eb.out.>")), must(s.sdk.Conn().SubscribeSync("turnfold.out.>"))
	printed, tally := collect(s, ops.Replay, ops.ReplayRequest{Publish: "a.b"})
	var last string
	for range tally.Events {
		last = must(apart.NextMsg(time.Minute)).Subject
	}
	if again, _, _ := live.Pending(); again > 0 || len(printed) > 0 || last != "turnfold.replay.a=2Eb.out.tool-authorized.find_order.ayu" {
		t.Errorf("%d live events, %d printed, the last on %s", again, len(printed), last)
	}
}

func TestAStreamThatRefusesAReplayIsReported(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	s.crowd(300, 1)
	stream := must(s.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "AUDIT", Subjects: []string{"turnfold.replay.audit.>"}, MaxMsgs: 400, Discard: jetstream.DiscardNew}))
	collect(s, ops.Replay, ops.ReplayRequest{Publish: "audit"})
	if stored := must(stream.Info(t.Context())).State.Msgs; stored != 300 {
		t.Errorf("%d events were stored", stored)
	}
	_, err := ops.Replay.Call(t.Context(), s.operator, ops.ReplayRequest{Publish: "audit"}, nil)
	s.wantError(err, "AUDIT did not store")
}

func TestUsersWhoDoNotFitInMemoryAreReplayedInParts(t *testing.T) {
	t.Parallel()
	const users, turns = 1000, 3
	s := embedded(t, "processor: {cacheMegabytes: 1}")
	s.crowd(users, turns)

	var progress []float64
	s.operator.Progress = func(done float64) { progress = append(progress, done) }
	replayed, _ := s.replay(replay.Selection{})
	last := map[string]uint64{}
	for _, e := range replayed {
		last[e.UserID]++
		if e.Seq != last[e.UserID] {
			t.Fatalf("%s has event %d in place %d", e.UserID, e.Seq, last[e.UserID])
		}
	}
	if len(last) != users || !slices.IsSorted(progress) || slices.Max(progress) < 0.5 {
		t.Errorf("%d users, progress %v", len(last), progress)
	}
	if tally := s.wantVerified(); tally.Entries != users*turns || tally.Events != len(replayed) {
		t.Errorf("%+v for %d events", tally, len(replayed))
	}
	if results := s.rebuild(replay.RebuildOptions{}); len(results) != users || slices.ContainsFunc(results, func(r replay.Rebuilt) bool { return r.Result != replay.FromJournal }) {
		t.Errorf("rebuilt %d users: %+v", len(results), results)
	}
}

func TestAnErasureStopsAReplayUnderWay(t *testing.T) {
	t.Parallel()
	s := embedded(t, "")
	s.say("ayu", "", "First words")
	s.crowd(100, 100) // more than a batch, whose events fill what may wait for the reader
	s.say("ayu", "", "Last words")
	var heard []string
	must(ops.Replay.Call(t.Context(), s.operator, ops.ReplayRequest{}, func(body jsontext.Value) error {
		if e := must(events.DecodeEvent(body)); e.UserID == "ayu" {
			heard = append(heard, string(e.Type))
			if len(heard) == 1 {
				s.order("ayu", "", events.CommandErase)
			}
		}
		return nil
	}))
	if len(heard) != 1 {
		t.Errorf("heard %v", heard)
	}
}

func TestVerifyReportsChangedLostAndUnreadableEntries(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	for _, user := range []string{"changed", "lost", "unreadable", "sound"} {
		s.say(user, "", "One")
		s.say(user, "", "Two")
	}
	lost := s.stored("lost")
	_, seq := lost.lastCommit()
	s.say("lost", "", "Three")
	s.stop()
	lost.deleteCommit(seq)
	for _, user := range []string{"changed", "unreadable"} {
		stored := s.stored(user)
		commit, seq := stored.lastCommit()
		record := commit.Records[0]
		entry := must(record.Open(stored.key()))
		entry.Command.Content.Text = "Another"
		record.Sealed = stored.key().Seal(record.User, entry.Append(nil))
		if user == "unreadable" {
			record.Sealed[20]++
		}
		stored.appendRecord(record)
		stored.deleteCommit(seq)
	}
	s.start()

	findings, tally := collect(s, ops.Verify, ops.ReplayRequest{})
	var got []string
	for _, f := range findings {
		got = append(got, f.Kind+" "+f.UserID)
	}
	if fmt.Sprint(got) != "[gap lost differs changed unreadable ]" || tally.Differences != 2 || tally.Unreadable != 1 {
		t.Errorf("%v, %+v", got, tally)
	}
}

func TestASessionWhoseOpeningIsTrimmedIsIncomplete(t *testing.T) {
	t.Parallel()
	s := outside(t, "")
	s.say("ayu", "", "One")
	s.say("ayu", "", "Two")
	s.stored("ayu").trimJournal()
	s.order("ayu", "", events.CommandClose)
	s.say("ayu", "", "Three")
	if tally := s.wantVerified(); tally.Incomplete != 2 || tally.Events != 1 {
		t.Errorf("%+v", tally)
	}
}

func TestADiffShowsWhatOtherSettingsWouldHaveDone(t *testing.T) {
	t.Parallel()
	s := embedded(t, shop)
	s.shopChat("ayu")
	diff := func(config string) ([]replay.Change, replay.Comparison) {
		return collect(s, ops.Diff, ops.ReplayRequest{Settings: must(settings.Parse("other.yaml", []byte(config))).Recorded()})
	}
	if changes, sum := diff(shop); len(changes) > 0 || sum.Before != sum.After || sum.Before.Windows != 3 || sum.Before.Switches != 1 {
		t.Errorf("the same settings: %+v %+v", changes, sum)
	}
	changes, sum := diff("conversation: {topicSwitch: {detection: off}}")
	if last := changes[len(changes)-1]; sum.After.Switches != 0 || sum.After.ToolsDenied != 1 || sum.After.Tokens == sum.Before.Tokens || fmt.Sprint(last.NowDenied) != "[find_order]" {
		t.Errorf("other settings: %+v %+v", changes, sum)
	}
}
