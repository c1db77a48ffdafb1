// Package upgrade tests that this build opens what earlier releases stored.
// testdata/README.md says how the stored data was made.
package upgrade
