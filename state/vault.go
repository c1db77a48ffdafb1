package state

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/window"
)

// The bounds of one user's offloaded results. Past them, the oldest shelf goes.
const (
	maxVaultBytes = 16 << 20
	maxShelves    = 48
	// A shelf takes more results until it has shelfBytes. One that is larger stands alone.
	shelfBytes = 256 << 10
)

// vault holds the bodies of the tool results that windows show only a preview of.
type vault struct {
	shelves []*shelf // oldest first
	size    int
}

// shelf is one stored piece of the vault.
type shelf struct {
	_      struct{} `cbor:",toarray"`
	Number int
	Run    uint64
	Bodies []window.Body

	size  int
	saved bool
}

func bodySize(body window.Body) int { return 32 + len(body.ID) + len(body.Text) }

func (v *vault) put(run uint64, body window.Body) {
	body.Text = strings.Clone(body.Text)
	var target *shelf
	number := 0
	for _, s := range v.shelves {
		if number = s.Number + 1; s.Run == run {
			target = s
		}
	}
	if target == nil || target.size+bodySize(body) > shelfBytes {
		target = &shelf{Number: number, Run: run}
		v.shelves = append(v.shelves, target)
	}
	target.Bodies, target.saved = append(target.Bodies, body), false
	target.size += bodySize(body)
	v.size += bodySize(body)
	for v.size > maxVaultBytes || len(v.shelves) > maxShelves {
		v.size -= v.shelves[0].size
		v.shelves = slices.Delete(v.shelves, 0, 1)
	}
}

// get returns the newest body under an id.
func (v *vault) get(run uint64, id string) (string, bool) {
	for _, s := range slices.Backward(v.shelves) {
		for _, body := range slices.Backward(s.Bodies) {
			if s.Run == run && body.ID == id {
				return body.Text, true
			}
		}
	}
	return "", false
}

func (v *vault) forget(run uint64) {
	v.shelves = slices.DeleteFunc(v.shelves, func(s *shelf) bool {
		if s.Run == run {
			v.size -= s.size
		}
		return s.Run == run
	})
}

// load adds a stored shelf. Shelves must come oldest first.
func (v *vault) load(stored []byte) error {
	s := &shelf{saved: true}
	if err := decode(stored, s); err != nil {
		return err
	}
	for _, body := range s.Bodies {
		s.size += bodySize(body)
	}
	v.shelves, v.size = append(v.shelves, s), v.size+s.size
	return nil
}
