package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// The heap may grow by this much between collections: at least by a third, and at most fourfold.
const heapHeadroom = 768 << 20

// paceCollections replaces Go's rule of doubling, which collects a small heap too
// often and lets a large one take twice its size. GOGC and GOMEMLIMIT turn it off.
func paceCollections() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	if limit, err := memlimit.FromCgroup(); err == nil { // the headroom must not take a container past its limit
		debug.SetMemoryLimit(int64(limit / 10 * 9))
	}
	const least, most = 33, 400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := uint64(0); ; time.Sleep(100 * time.Millisecond) {
		metrics.Read(live)
		if percent := min(max(100*heapHeadroom/(live[0].Value.Uint64()+1), least), most); percent != current {
			current = percent
			debug.SetGCPercent(int(percent))
		}
	}
}
