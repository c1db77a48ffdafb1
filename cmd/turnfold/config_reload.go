package main

import (
	"context"
	"errors"
	"strings"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/admin"
)

type configReloadCmd struct {
	operatorFlags
}

func (*configReloadCmd) Help() string {
	return `Each instance reads the file that its own --config names. One that refuses the file keeps its old settings,
and the command then exits 1. SIGHUP does the same for one instance.

Examples:

    turnfold config check turnfold.yaml && turnfold config reload`
}

func (c *configReloadCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.operate(log, func(o *operator) error {
		all, err := admin.ReloadAll(ctx, o.Caller)
		if err != nil {
			return err
		}
		refused, versions := false, map[string]bool{}
		for _, done := range all {
			lines := []string{"reloaded, settings " + done.ID}
			if done.Error != "" {
				refused, lines = true, []string{"keeps its old settings: " + done.Error}
			} else {
				versions[done.ID] = true
			}
			if len(done.NeedRestart) > 0 {
				lines = append(lines, "  needs a restart: "+strings.Join(done.NeedRestart, ", "))
			}
			for _, warning := range done.Warnings {
				lines = append(lines, "  warning: "+warning)
			}
			if err := o.report(done, "%s: %s", done.Instance, strings.Join(lines, "\n")); err != nil {
				return err
			}
		}
		if len(versions) > 1 {
			o.remark("The instances now have different settings. Give each the same file, and reload again.")
		}
		if refused {
			return errors.New("not every instance took the configuration")
		}
		return nil
	})
}
