// Package health examines a running installation: whether a worker is there, and the
// findings of `turnfold doctor`. It changes nothing.
package health
