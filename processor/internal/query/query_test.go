package query_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/query"
)

func TestEveryInstancePagesAHistoryThatSeesTheLatestTurn(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", 2)
	var ids []string
	for i := range 12 {
		window := s.say("ayu", "long", fmt.Sprint("Question ", i, strings.Repeat(" and more", 700)))
		ids = append(ids, window.CauseID, s.answer(window, fmt.Sprint("Answer ", i)).CauseID)
		for _, q := range s.instances() {
			if latest := must(q.History(t.Context(), ayu, "ayu", query.HistoryRequest{SessionID: "long", Limit: 1, Backward: true})); latest.Data[0].ID != ids[len(ids)-1] {
				t.Fatalf("the latest message is %+v", latest.Data[0])
			}
		}
	}
	s.restart() // so that the pieces come from the store
	for _, q := range s.instances() {
		for _, backward := range []bool{false, true} {
			var got []string
			for request, more := (query.HistoryRequest{SessionID: "long", Limit: 5, Backward: backward}), true; more; {
				page := must(q.History(t.Context(), ayu, "ayu", request))
				for _, item := range page.Data {
					got = append(got, item.ID)
				}
				request.After, more = page.Next, page.Next != ""
				if len(got) == 10 {
					request.After = got[9]
				}
			}
			if backward {
				slices.Reverse(got)
			}
			if !slices.Equal(got, ids) {
				t.Errorf("backward %t: got %v, want %v", backward, got, ids)
			}
		}
		turn := must(q.Turn(t.Context(), ayu, "ayu", query.TurnRequest{TurnID: ids[2]}))
		if turn.SessionID != "long" || turn.Latest || turn.Items[0].ID != ids[2] || turn.Items[len(turn.Items)-1].Content.Text != "Answer 1" {
			t.Errorf("the turn is %+v", turn)
		}
		_, noSession := q.History(t.Context(), ayu, "ayu", query.HistoryRequest{SessionID: "other"})
		_, noTurn := q.Turn(t.Context(), ayu, "ayu", query.TurnRequest{TurnID: "other"})
		_, badCursor := q.History(t.Context(), ayu, "ayu", query.HistoryRequest{SessionID: "long", After: "other"})
		if !errors.Is(noSession, query.ErrNotFound) || !errors.Is(noTurn, query.ErrNotFound) || !errors.Is(badCursor, query.ErrInvalid) {
			t.Errorf("the errors are %v; %v; %v", noSession, noTurn, badCursor)
		}
	}

	// An answer between instances may be larger than one message.
	picture := events.Part{Type: events.PartImage, Image: &events.Image{URL: "data:image/png;base64," + strings.Repeat("A", 700_000)}}
	for range 2 {
		s.do(identity.Channel, "ayu", events.Command{Type: events.CommandTurn, SessionID: "pictures", Role: events.RoleUser, Content: events.Content{Parts: []events.Part{picture}}})
	}
	for _, q := range s.instances() {
		if page := must(q.History(t.Context(), ayu, "ayu", query.HistoryRequest{SessionID: "pictures"})); len(page.Data) != 2 || page.Data[1].Content.Size() < 700_000 {
			t.Errorf("the page of pictures has %d items", len(page.Data))
		}
	}
}

func TestSessionsAreListedNewestFirstWithTitlesThatStillExist(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", 1)
	first := s.say("ayu", "a", "My code is MANGGIS")
	s.say("ayu", "b", "Write to\nayu@example.com")
	s.say("ayu", "c", strings.Repeat("A long question ", 20))
	s.say("ayu", "a", "Is the shop open?")
	s.do(identity.Ops, "ayu", events.Command{Type: events.CommandClose, SessionID: "b"})
	s.do(identity.Ops, "ayu", events.Command{Type: events.CommandForget, SessionID: "a", TurnID: first.TurnID})

	q := s.instances()[0]
	page := must(q.Sessions(t.Context(), ayu, "ayu", query.SessionsRequest{Limit: 2}))
	last := must(q.Sessions(t.Context(), ayu, "ayu", query.SessionsRequest{Limit: 2, After: page.Next}))
	var got []string
	for _, session := range append(page.Data, last.Data...) {
		got = append(got, fmt.Sprint(session.ID, " ", session.State, " ", session.Title))
	}
	want := []string{"a bot Is the shop open?", "c bot " + strings.TrimSpace(strings.Repeat("A long question ", 5)) + "…", "b bot Write to ayu@example.com"}
	if !slices.Equal(got, want) || last.Next != "" {
		t.Errorf("got %q, and then %q", got, last.Next)
	}
	user := must(q.User(t.Context(), ayu, "ayu", query.UserRequest{Search: "WRITE"}))
	if user.MemoryCount != 1 || !strings.Contains(user.Memories[0].Text, "ayu@example.com") {
		t.Errorf("the user is %+v", user)
	}
}

func TestWhoSeesRealValues(t *testing.T) {
	t.Parallel()
	s := newSite(t, gated, 1)
	q := s.instances()[0]
	// sees returns what a principal gets of the address, through each way to read a session.
	sees := func(p *identity.Principal) string {
		sessions, err1 := q.Sessions(t.Context(), p, "ayu", query.SessionsRequest{})
		session, err2 := q.Session(t.Context(), p, "ayu", "default")
		history, err3 := q.History(t.Context(), p, "ayu", query.HistoryRequest{SessionID: "default", Everything: true})
		turn, err4 := q.Turn(t.Context(), p, "ayu", query.TurnRequest{TurnID: session.Status.TurnID})
		var forms []string
		for i, result := range []any{sessions, session, history, turn} {
			text := fmt.Sprint(result)
			forms = append(forms, fmt.Sprint(errors.Is([]error{err1, err2, err3, err4}[i], query.ErrForbidden), strings.Contains(text, "ayu@example.com"), strings.Contains(text, "[EMAIL_1]")))
		}
		return map[string]string{"[true false false]": "nothing", "[false true false]": "real", "[false false true]": "redacted"}[fmt.Sprint(slices.Compact(forms))]
	}
	expect := func(when, agentSees string) {
		t.Helper()
		budi := &identity.Principal{Kinds: identity.KindsOf(identity.User), UserID: "budi"}
		for p, want := range map[*identity.Principal]string{
			ayu: "real", service(identity.Channel): "real", service(identity.Agent): agentSees, service(identity.Ops): "redacted",
			budi: "nothing", service(identity.Worker): "nothing", service(identity.Tool): "nothing",
		} {
			if got := sees(p); got != want {
				t.Errorf("%s, %+v sees %q, want %q", when, p, got, want)
			}
		}
	}
	window := s.say("ayu", "", "Refund me, and write to ayu@example.com")
	expect("with the bot", "redacted")
	if strings.Contains(s.log.String(), "shown to an agent") {
		t.Error("a redacted reading was logged as a real one")
	}
	request := s.askRefund(window)
	expect("during an approval", "real")
	s.do(identity.Agent, "ayu", events.Command{Type: events.CommandApprove, CallID: request.CallID, Approved: new(false)})
	expect("after it", "redacted")
	s.do(identity.Agent, "ayu", events.Command{Type: events.CommandHandoff, To: events.StateHuman})
	expect("with a person", "real")
	if log := s.log.String(); strings.Count(log, "shown to an agent") != 8 || strings.Contains(log, "example.com") {
		t.Errorf("the log is\n%s", log)
	}
}

func TestOnlyStaffSeeCallsAndReasons(t *testing.T) {
	t.Parallel()
	s := newSite(t, gated, 1)
	read := func(p *identity.Principal) string {
		page, err := s.instances()[0].History(t.Context(), p, "ayu", query.HistoryRequest{SessionID: "default", Everything: true})
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(page)
	}
	expect := func(secrets ...string) {
		t.Helper()
		for _, secret := range secrets {
			if !strings.Contains(read(service(identity.Agent)), secret) || strings.Contains(read(ayu)+read(service(identity.Channel)), secret) {
				t.Errorf("%q is not for agents alone:\n%s", secret, read(ayu))
			}
		}
	}
	request := s.askRefund(s.say("ayu", "", "Refund ayu@example.com"))
	expect(`{"to":`)
	s.do(identity.Agent, "ayu", events.Command{Type: events.CommandApprove, CallID: request.CallID, Approved: new(false), Reason: "looks like fraud"})
	s.do(identity.Agent, "ayu", events.Command{Type: events.CommandHandoff, To: events.StateHuman, Reason: "a rude customer"})
	expect("looks like fraud", "a rude customer")
}

func TestTheInboxListsWhoWaitsAndWhoSpokeLast(t *testing.T) {
	t.Parallel()
	s := newSite(t, gated, 1)
	list := func(queue query.Queue) (users string) {
		for request, more := (query.InboxRequest{Queue: queue, Limit: 2}), true; more; {
			page := must(s.instances()[0].Inbox(t.Context(), service(identity.Agent), request))
			for _, line := range page.Data {
				users += line.UserID + " "
			}
			if text := fmt.Sprint(page); strings.Contains(text, "example.com") {
				t.Errorf("the inbox has a real value: %s", text)
			}
			request.After, more = page.Next, page.Next != ""
		}
		return strings.TrimSpace(users)
	}
	expect := func(waiting, human string) {
		t.Helper()
		if got := [2]string{list(query.QueueWaiting), list(query.QueueHuman)}; got != [2]string{waiting, human} {
			t.Errorf("the queues are %q, want %q and %q", got, waiting, human)
		}
	}
	handoff := func(kind identity.Kind, user string, to events.State) {
		s.do(kind, user, events.Command{Type: events.CommandHandoff, To: to})
	}
	expect("", "")
	request := s.askRefund(s.say("ayu", "", "Refund me, and write to ayu@example.com"))
	for _, user := range []string{"budi", "citra", "dewi", "eko"} {
		s.say(user, "", "Hello")
	}
	for _, user := range []string{"citra", "budi", "dewi"} {
		handoff(identity.Channel, user, events.StateHuman)
	}
	expect("ayu citra budi dewi", "")
	handoff(identity.Agent, "budi", events.StateHuman)
	s.do(identity.Ops, "dewi", events.Command{Type: events.CommandErase})
	s.do(identity.Ops, "citra", events.Command{Type: events.CommandForget, SessionID: "other", All: true}) // deletes her handoff event
	s.restart()
	expect("ayu citra", "budi")
	if found := must(s.instances()[0].Inbox(t.Context(), service(identity.Ops), query.InboxRequest{Queue: query.QueueWaiting, Search: "CIT"})); len(found.Data) != 1 {
		t.Errorf("a search finds %+v", found)
	}
	s.say("citra", "", "Anyone?")
	s.say("budi", "", "Are you there?")
	if got := list(query.QueueRecent); got != "budi citra eko ayu" {
		t.Errorf("the recent sessions are %q", got)
	}
	s.do(identity.Agent, "ayu", events.Command{Type: events.CommandApprove, CallID: request.CallID, Approved: new(true)})
	handoff(identity.Agent, "budi", events.StateBot)
	expect("citra", "")
	if _, err := s.instances()[0].Inbox(t.Context(), service(identity.Channel), query.InboxRequest{Queue: query.QueueRecent}); !errors.Is(err, query.ErrForbidden) {
		t.Errorf("a channel gets %v", err)
	}
}
