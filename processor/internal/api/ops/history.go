package ops

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/query"
)

// The calls that read a user's transcript, redacted.
const (
	// ListHistory's items are all the user's sessions that have a message, newest first.
	ListHistory rpc.Verb[SessionRequest, query.Session, rpc.None] = "history-list"
	// ShowHistory's items are all of one session's, oldest first.
	ShowHistory rpc.Verb[SessionRequest, query.Item, rpc.None] = "history-show"
)

// HandleHistory makes a server answer [ListHistory] and [ShowHistory].
func HandleHistory(server *rpc.Server, queries *query.Service) {
	ListHistory.Handle(server, func(ctx context.Context, r SessionRequest, answer rpc.Answer[query.Session]) (rpc.None, error) {
		return sendPages(answer, func(after string) ([]query.Session, string, error) {
			page, err := queries.Sessions(ctx, query.Operator, r.User, query.SessionsRequest{After: after, Limit: query.MaxLimit})
			return page.Data, page.Next, err
		})
	})
	ShowHistory.Handle(server, func(ctx context.Context, r SessionRequest, answer rpc.Answer[query.Item]) (rpc.None, error) {
		return sendPages(answer, func(after string) ([]query.Item, string, error) {
			request := query.HistoryRequest{SessionID: r.Session, After: after, Limit: query.MaxLimit, Everything: true}
			page, err := queries.History(ctx, query.Operator, r.User, request)
			return page.Data, page.Next, err
		})
	})
}

func sendPages[Item any](answer rpc.Answer[Item], read func(after string) (items []Item, next string, err error)) (rpc.None, error) {
	for after := ""; ; {
		items, next, err := read(after)
		if err == nil {
			err = sendAll(answer, items)
		}
		if err != nil || next == "" {
			return rpc.None{}, explain(err)
		}
		after = next
	}
}
