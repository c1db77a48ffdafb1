package recall

// Unsave makes the next [Store.Changed] return every piece.
func (s *Store) Unsave() {
	for i := range s.pieces {
		s.pieces[i].dirty = true
	}
}
