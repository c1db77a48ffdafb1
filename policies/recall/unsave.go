package recall

// Unsave is the old name of [Store.MarkUnsaved].
func (s *Store) Unsave() { s.MarkUnsaved() }
