package admin

import (
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query"
)

// The calls that read users and their sessions.
var (
	ListSessions = ops.ListSessions
	FindSession  = ops.FindSession
	ShowSession  = ops.ShowSession
	ListHistory  = ops.ListHistory
	ShowHistory  = ops.ShowHistory
	Export       = ops.Export
)

// Their requests and results.
type (
	ListRequest    = ops.ListRequest
	SessionRequest = ops.SessionRequest
	ExportRequest  = ops.ExportRequest
	Session        = ops.Session
	UserTotals     = ops.UserTotals
	HistorySession = query.Session
	HistoryItem    = query.Item
)
