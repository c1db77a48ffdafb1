package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/admin"
)

type keysCmd struct {
	Rotate keysRotateCmd `cmd:"" help:"Replace the master key while the processor runs."`
}

type keysRotateCmd struct {
	operatorFlags
	OldKey admin.OldKey `default:"retire" enum:"retire,keep,destroy" env:"-" help:"Retire the old key to a file of its own, keep it in master.key for other namespaces, or destroy it."`
}

func (*keysRotateCmd) Help() string {
	return `Adds a key to DIR/keys/master.key, has every user's key wrapped with it, and takes the old one out. If it is interrupted, run it again. Backups made before the rotation need the old key.

Examples:

    turnfold keys rotate
    turnfold keys rotate --dir /var/lib/turnfold --old-key destroy
    TURNFOLD_MASTER_KEY="$NEW,$OLD" turnfold keys rotate`
}

func (c *keysRotateCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.operate(log, func(o *operator) error {
		r, err := admin.Rotate(ctx, o.Caller, c.Dir, c.OldKey)
		if err != nil {
			return err
		}
		begun := ""
		if r.Resumed {
			begun = ", which was added earlier"
		}
		return o.report(r, "The master key is now %s%s. User keys rewrapped: %d; none is left on an old key.\n%s", r.Key, begun, r.Rewrapped, c.advice(r))
	})
}

func (c *keysRotateCmd) advice(r admin.Rotation) string {
	old, where := strings.Join(r.OldKeys, ", "), strings.Join(r.OldKeysIn, ", ")
	switch {
	case where == "":
		return fmt.Sprintf("Old key %s is destroyed. Earlier backups cannot be read without it, so make a backup of the data and the new key now.", old)
	case where == admin.MasterKeyVariable:
		return fmt.Sprintf("Take old key %s out of %s. Keep a copy for as long as you keep earlier backups, which need it.", old, where)
	case c.OldKey == admin.KeepOldKey:
		return fmt.Sprintf("Old key %s is still in %s. Run the command without --old-key to take it out.", old, where)
	default:
		return fmt.Sprintf("Old key %s is in %s. Earlier backups need it: store it with care, and delete it with the last of them.\nBack up the new key now.", old, where)
	}
}
