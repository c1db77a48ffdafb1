package lease

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/processor/internal/storage/golden"
)

func TestTheStoredFormOfALease(t *testing.T) {
	data, err := json.Marshal(Lease{Version: version, Instance: "a", Partitions: []int{3}, Declines: []int{4}, Leaving: true})
	golden.Same(t, string(data), err, `{"version":2,"instance":"a","partitions":[3],"declines":[4],"leaving":true}`)
}

func TestADeclinedPartitionGoesToAnotherInstanceIfThereIsOne(t *testing.T) {
	roster := Roster{{Instance: "a"}, {Instance: "b"}, {Instance: "c"}}
	first, neighbour, tried := roster.Owner(0), roster.Owner(1), map[string]bool{}
	for range roster {
		owner := roster.Owner(0)
		tried[owner], roster[owner[0]-'a'].Declines = true, []int{0}
	}
	if len(tried) != 3 || roster.Owner(0) != first || roster.Owner(1) != neighbour {
		t.Errorf("tried %v, then %s", tried, roster.Owner(0))
	}
}
