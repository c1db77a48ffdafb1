// Package simulation tests the real partition logic against a model of the broker
// that loses, delays and repeats writes, serves stale reads, and pauses an owner in
// the middle of a commit while its successor runs. One seed gives one history, which
// an auditor that knows nothing of the fold then judges.
//
//	go test ./processor/test/simulation -seeds 10000
package simulation
