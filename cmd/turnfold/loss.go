package main

import (
	"context"
	"errors"
	"os"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/admin"
)

type acceptLossCmd struct {
	operatorFlags
	Yes bool `short:"y" env:"-" help:"Do not ask first. Without a terminal, nothing is accepted unless this is given."`
}

func (*acceptLossCmd) Help() string {
	return `A partition stops when a stream no longer has what was stored in it. This lists those losses and, once you agree, lets the partitions go on with what is left. If you have a backup, restore that instead.

Examples:

    turnfold accept-loss
    turnfold accept-loss --yes --json`
}

func (c *acceptLossCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.operate(log, func(o *operator) error {
		losses, err := admin.GetLosses.Call(ctx, o.Caller, admin.LossRequest{}, nil)
		if err != nil {
			return err
		}
		if len(losses) == 0 {
			o.remark("No partition is stopped by a loss.")
			return nil
		}
		for _, loss := range losses {
			if err := o.report(loss, "partition %d, %s stream: %s", loss.Partition, loss.Stream, loss.Proof); err != nil {
				return err
			}
		}
		o.remark("Going on makes these losses final: a backup restored later would drop all that happens from now on.")
		if !c.Yes && (!isTerminal(os.Stdin) || !isTerminal(os.Stderr) || !confirm(ctx, "Go on without the lost data?")) {
			return errors.New("nothing was accepted; restore a backup, or add --yes")
		}
		if _, err := admin.GetLosses.Call(ctx, o.Caller, admin.LossRequest{Accept: true}, nil); err != nil {
			return err
		}
		o.remark(`Accepted. The partitions resume within seconds. Then run "turnfold replay --rebuild", and repeat any recent erasures.`)
		return nil
	})
}
