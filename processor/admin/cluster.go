package admin

import (
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/health"
)

// The calls about the instances and their keys.
var (
	GetStatus = ops.GetStatus
	Rotate    = ops.Rotate
	ReloadAll = ops.ReloadAll
	Diagnose  = ops.Diagnose
)

// Their requests and results.
type (
	HealthFinding = health.Finding
	StatusRequest = ops.StatusRequest
	Rotation      = ops.Rotation
	OldKey        = ops.OldKey
)

// Problem is the level of a [HealthFinding] that needs an operator.
const Problem = health.Problem

// KeepOldKey leaves a replaced master key in place.
const KeepOldKey = ops.KeepOldKey
