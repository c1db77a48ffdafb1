package processor

import "context"

// APIOptions say where the HTTP API listens.
type APIOptions struct{}

type apiState struct{}

func (s *Service) startAPI(_, _ context.Context) error { return nil }
