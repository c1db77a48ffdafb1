package processor

import "github.com/turnfold/turnfold/processor/internal/query"

// Queries returns the instance's reader of sessions, history and users.
func (s *Service) Queries() *query.Service { return s.queries }
