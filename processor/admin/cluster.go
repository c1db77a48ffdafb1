package admin

import "github.com/turnfold/turnfold/processor/internal/api/ops"

// The calls about the instances and their keys.
var (
	GetStatus = ops.GetStatus
	Rotate    = ops.Rotate
	ReloadAll = ops.ReloadAll
)

// Their requests.
type (
	StatusRequest = ops.StatusRequest
	Rotation      = ops.Rotation
	OldKey        = ops.OldKey
)

// KeepOldKey leaves a replaced master key in place.
const KeepOldKey = ops.KeepOldKey
