package processor

import "context"

func (s *Service) startTools(_, _ context.Context) error { return nil }
