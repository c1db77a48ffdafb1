// Package faults tests the built binary with real processes under steady load:
// it kills and pauses instances and NATS servers, then audits the output.
//
//	go test ./processor/test/faults -timeout 1h -faults 100
//	go test ./processor/test/faults -run Cluster -unfenced   # must fail
package faults
