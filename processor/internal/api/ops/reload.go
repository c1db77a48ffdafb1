package ops

import (
	"context"
	"slices"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
)

const (
	getInstances rpc.Verb[rpc.None, rpc.None, []string] = "instances"
	reloadConfig rpc.Verb[rpc.None, rpc.None, Reloaded] = "config-reload"
)

// Reloaded is the outcome of a reload on one instance.
type Reloaded struct {
	Instance string `json:"instance,omitzero"`
	// Error is why the instance kept its old settings.
	Error string `json:"error,omitzero"`
	// ID names the settings that conversations are now folded under.
	ID string `json:"id,omitzero"`
	// NeedRestart lists the changed keys that keep their old values until a restart.
	NeedRestart []string `json:"needRestart"`
	Warnings    []string `json:"warnings"`
}

func (s *Service) instances() (names []string) {
	for _, l := range s.Roster() {
		if !l.Leaving {
			names = append(names, l.Instance)
		}
	}
	slices.Sort(names)
	return names
}

// ReloadAll has each instance read its own configuration file again. One that fails stops no other.
func ReloadAll(ctx context.Context, c rpc.Caller) ([]Reloaded, error) {
	instances, err := getInstances.Call(ctx, c, rpc.None{}, nil)
	if err != nil {
		return nil, err
	}
	var all []Reloaded
	for _, c.Instance = range instances {
		done, err := reloadConfig.Call(ctx, c, rpc.None{}, nil)
		if err != nil {
			done.Error = err.Error()
		}
		done.Instance = c.Instance
		all = append(all, done)
	}
	return all, nil
}
