package admin

import "github.com/turnfold/turnfold/processor/internal/api/ops"

// GetLosses lists or accepts the losses that stop partitions.
const GetLosses = ops.GetLosses

// LossRequest is its request.
type LossRequest = ops.LossRequest
