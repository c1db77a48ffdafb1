package admin

import (
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

// The calls that fold the journal again.
var (
	Replay       = ops.Replay
	ReplayPrefix = ops.ReplayPrefix
	Verify       = ops.Verify
	Diff         = ops.Diff
	Rebuild      = ops.Rebuild
)

// Their requests and results.
type (
	ReplayRequest  = ops.ReplayRequest
	Selection      = replay.Selection
	Tally          = replay.Tally
	Finding        = replay.Finding
	Change         = replay.Change
	Effects        = replay.Effects
	RebuildOptions = replay.RebuildOptions
	Rebuilt        = replay.Rebuilt
)

// The values of a [Rebuilt]'s Result.
const (
	FromJournal  = replay.FromJournal
	FromSnapshot = replay.FromSnapshot
	Refused      = replay.Refused
)
