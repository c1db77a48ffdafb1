// Package simulation tests the real partition logic against a model of the broker
// that loses, delays and repeats writes, stores batches in part, serves stale reads, and
// pauses an owner in the middle of a commit while its successor runs. Settings change on
// the way, and every third history has a stream cut or a record damaged. One seed gives
// one history, which an auditor that knows nothing of the fold then judges.
//
//	go test ./processor/test/simulation -seeds 10000
//	go test ./processor/test/simulation -run 'Faults/seed7$' -seeds 8 -story
package simulation
