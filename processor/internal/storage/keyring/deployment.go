package keyring

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const deploymentVersion = 1

// Deployment is what all instances of a namespace must agree on.
type Deployment struct {
	Version    int `json:"version"`
	Partitions int `json:"partitions"`
	// Key is the deployment's key. The master key that wraps it is the one in use.
	Key Wrapped `json:"key"`
	// Revision is 0 if the record is not stored yet.
	Revision uint64 `json:"-"`
}

func deploymentSubject(names store.Names) string { return names.Meta("deployment") }

// ReadDeployment returns the stored record, or the zero Deployment.
func ReadDeployment(ctx context.Context, meta store.Stream, names store.Names) (Deployment, error) {
	m, err := store.Last(ctx, meta, deploymentSubject(names))
	if err != nil || m.Seq == 0 && !m.Damaged() {
		return Deployment{}, err
	}
	d := Deployment{Revision: m.Seq}
	err = json.Unmarshal(m.Data, &d)
	err = store.CheckVersion(m.Subject, d.Version, deploymentVersion, err)
	if errors.Is(err, store.ErrDamaged) {
		err = fmt.Errorf("%w: restore a backup", err)
	}
	if err != nil {
		return d, fmt.Errorf("%w: %w", store.ErrUnsuitable, err)
	}
	return d, nil
}

// Store replaces the revision that d was read at, or fails with store.ErrConflict.
func (d Deployment) Store(ctx context.Context, meta store.Stream, names store.Names) error {
	d.Version = deploymentVersion
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	subject := deploymentSubject(names)
	_, err = meta.Append(ctx, store.Guard{Subject: subject, Seq: d.Revision}, store.Message{Subject: subject, Data: data})
	return err
}

// Follow uses the master key that the deployment's record names. An instance calls it
// before it claims a partition, in case it was away during a rotation.
func (r *Ring) Follow(ctx context.Context, meta store.Stream, names store.Names) error {
	d, err := ReadDeployment(ctx, meta, names)
	if err != nil {
		return err
	}
	r.following.Lock()
	defer r.following.Unlock()
	if d.Revision <= r.followed { // a replica that is behind must not bring an old key back
		return nil
	}
	if _, err := r.master(d.Key.Master()); err != nil {
		return err
	}
	r.followed = d.Revision
	r.Use(d.Key.Master())
	return nil
}

// Switch makes a master key the deployment's and uses it. Every instance must have it.
func (r *Ring) Switch(ctx context.Context, meta store.Stream, names store.Names, id MasterID) error {
	r.following.Lock()
	defer r.following.Unlock()
	d, err := ReadDeployment(ctx, meta, names)
	if err != nil {
		return err
	}
	r.followed = max(r.followed, d.Revision)
	r.Use(id)
	if d.Key.Master() == id {
		return nil
	}
	d.Key, err = r.Rewrap(Ref{}, d.Key)
	if err != nil {
		return err
	}
	return d.Store(ctx, meta, names)
}
