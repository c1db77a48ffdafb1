package admin

import "github.com/turnfold/turnfold/processor/internal/api/ops"

// The calls that read users and their sessions.
var (
	ListSessions = ops.ListSessions
	FindSession  = ops.FindSession
	ShowSession  = ops.ShowSession
	Export       = ops.Export
)

// Their requests and results.
type (
	ListRequest    = ops.ListRequest
	SessionRequest = ops.SessionRequest
	ExportRequest  = ops.ExportRequest
	Session        = ops.Session
)
