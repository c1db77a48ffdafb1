package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The heap may grow by this much between collections: at least by a third, and at most fourfold.
const heapHeadroom = 768 << 20

// paceCollections replaces Go's rule of doubling, which collects a small heap too
// often and lets a large one take twice its size. GOGC and GOMEMLIMIT turn it off.
func paceCollections() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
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
