package admin

import (
	"github.com/turnfold/turnfold/processor/internal/api/console"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
)

// IssueCode keeps a token under a sign-in code for the console, which lasts for CodeLife.
const (
	IssueCode = ops.IssueCode
	CodeLife  = console.CodeLife
)

// CodeRequest is the request of [IssueCode].
type CodeRequest = ops.CodeRequest
