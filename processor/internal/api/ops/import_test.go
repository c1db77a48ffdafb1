package ops_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/runners/importer"
)

// imports returns the report and the places of the faults.
func (s *site) imports(file string) (report importer.Report, faults []string, err error) {
	report, err = importer.Import(s.t.Context(), s.sdk, strings.NewReader(file), importer.Options{
		Timeout: time.Minute, Progress: func(int64) {}, Fault: func(place string, _ *events.Rejection) { faults = append(faults, place) },
	})
	return report, faults, err
}

func (s *site) history(user, session string) (said []string) {
	items, _ := collect(s, ops.ShowHistory, ops.SessionRequest{User: user, Session: session})
	for _, item := range items {
		said = append(said, item.Content.String())
	}
	return said
}

func TestAFileIsImportedOnceAndSendsNothingOut(t *testing.T) {
	t.Parallel()
	s := embedded(t, "limits: {waitingPerUser: 10}")
	s.say("live", "", "Hello")
	heard := must(s.sdk.Conn().SubscribeSync("turnfold.out.>"))
	yesterday := time.Now().Add(-24 * time.Hour).Unix()
	file := "not json\n" + fmt.Sprintf(`{"id":"chat","user_id":"ayu","created_at":%d,"conversations":[{"from":"system","value":"Be brief."},{"from":"human","value":"Halo"},{"from":"gpt","value":"Hai"}]}
{"userId":"budi","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"One"}]}
{"userId":"budi","messages":[{"role":"user","content":"Hi"},{"role":"narrator"},{"role":"assistant","content":"Two"}]}
{"id":"ayu","messages":[{"role":"user","content":"A stranger's words"}]}
{"userId":"live","messages":[{"role":"user","content":"Old words"}]}
{"userId":"old","time":"2001-01-01T00:00:00Z","messages":[{"role":"user","content":"Ancient words"}]}
{"userId":"zone","messages":[{"role":"user","content":"When?","time":"2026-01-31 09:00"}]}
`, yesterday)
	const rows, sessions = 630, 15 // more commands than the inbox holds for one user, and one session of several commands
	for i := range rows {
		file += fmt.Sprintf(`{"userId":"rows","sessionId":"s%d","role":"user","content":"ok %d"}`+"\n", min(i%(rows/2), sessions), i/2)
	}

	report, faults, err := s.imports(file)
	want := importer.Report{ImportCounts: events.ImportCounts{Stored: 7 + rows, Live: 1, Expired: 1}, Skipped: 1, Faults: 3, Unnamed: 1}
	if err != nil || report != want || fmt.Sprint(faults) != "[line 1 line 4 line 8]" {
		t.Fatalf("got %+v, %v, %v", report, faults, err)
	}
	want.Stored, want.Repeated, want.Faults = 2, want.Stored, 2
	report, _, err = s.imports(strings.NewReplacer(`"Hai"}`, `"Hai"},{"from":"human","value":"Halo"}`, `"narrator"`, `"user","content":"Mended"`).Replace(file))
	if err != nil || report != want {
		t.Errorf("a file that was mended and has grown gives %+v, %v", report, err)
	}
	got := fmt.Sprint(s.history("ayu", "chat"), s.history("budi", "default"), s.history(importer.UnnamedPrefix+"ayu", "ayu"), s.history("live", "default"))
	if long := s.history("rows", fmt.Sprint("s", sessions)); got != "[Halo Hai Halo] [Hi One Hi Two Mended] [A stranger's words] [Hello]" || len(long) != rows-2*sessions || long[len(long)-1] != "ok 314" {
		t.Errorf("the histories are %s, and one of %d messages", got, len(long))
	}
	if listed, _ := collect(s, ops.ListHistory, ops.SessionRequest{User: "ayu"}); len(listed) != 1 || listed[0].UpdatedAt.Unix() != yesterday {
		t.Errorf("the sessions are %+v", listed)
	}
	for pending, _, _ := heard.Pending(); pending > 0; pending-- {
		if subject := must(heard.NextMsg(time.Minute)).Subject; !strings.HasPrefix(subject, "turnfold.out.imported._ops.") {
			t.Errorf("an import published on %s", subject)
		}
	}
	s.wantVerified()

	if _, faults, err := s.imports(strings.Repeat("user,text\n", 100)); !errors.Is(err, importer.ErrUnknownFormat) || len(faults) > 0 {
		t.Errorf("a table gives %v, %v", faults, err)
	}
}
