package upgrade

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

// history returns a user's messages in the session "default", each as its id and text on a line.
func (s *site) history(user string) (lines string) {
	channel := &identity.Principal{Kinds: identity.KindsOf(identity.Channel)}
	for _, item := range must(s.service.Queries().History(s.t.Context(), channel, user, query.HistoryRequest{SessionID: "default"})).Data {
		lines += fmt.Sprintln(item.ID, item.Content)
	}
	return lines
}

func TestSessionsOfFormat1GetTheirHistoryFromTheJournal(t *testing.T) {
	for _, name := range []string{"stopped", "killed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, fixture(t, name))
			s.answer("ayu", "default", "a5", "It is on its way.")
			before := s.history("ayu")
			if strings.Count(before, "Send the invoice to ayu@example.com") != 1 || !strings.HasSuffix(before, "It is on its way.\n") || strings.Contains(s.history("eko"), "SALAK") {
				t.Errorf("the history is\n%s", before)
			}
			await(t, "the backfill of a user whom nobody reads", func() bool {
				_, transcript, _ := strings.Cut(s.export("gita"), `"transcript"`)
				transcript, _, _ = strings.Cut(transcript, `"journal"`)
				return strings.Contains(transcript, "The KELAPA lamp came broken")
			})
			tally := must(ops.Verify.Call(t.Context(), s.operator(), ops.ReplayRequest{}, func(replay.Finding) error { return nil }))
			if tally.Earlier == 0 || tally.Differences > 0 {
				t.Errorf("verify: %+v", tally)
			}

			s.do(identity.Ops, "ayu", events.Forgotten, fields{"type": "forget", "id": "forget", "turnId": "a4"})
			check(s.service.Close())
			after := start(t, os.DirFS(s.dir)).history("ayu")
			if strings.Contains(after, "a4 ") || !strings.HasSuffix(after, "It is on its way.\n") || strings.Count(after, "\n") != strings.Count(before, "\n")-2 {
				t.Errorf("after forgetting a turn of\n%sthe history is\n%s", before, after)
			}
		})
	}
}
