package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/admin"
)

type demoCmd struct{}

func (*demoCmd) Help() string {
	return "Starts a processor and its broker in a temporary folder, on a free port. Only the model's and the tools' answers are scripted."
}

func (*demoCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return runDemo(ctx, newEventPrinter(os.Stdout), log.Level(max(log.GetLevel(), zerolog.WarnLevel)))
}

func runDemo(ctx context.Context, printer *eventPrinter, log zerolog.Logger) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	config, err := settings.Parse("demo.yaml", demoConfig)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "turnfold-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	service, err := processor.Start(ctx, processor.Options{Dir: dir, Listen: "127.0.0.1:0", Settings: config, Log: log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()

	// Each party has a connection and a token of its own, as it would in production.
	target := connectFlags{NATS: service.URL(), Dir: dir}
	group, playing := errgroup.WithContext(ctx)
	playing, finish := context.WithCancel(playing)
	defer finish()
	start := func(kind identity.Kind, run func(*client.Client) error) {
		group.Go(func() error {
			sdk, err := target.connect(kind, log)
			if err != nil {
				return err
			}
			defer sdk.Close()
			return run(sdk)
		})
	}
	start(identity.Worker, func(sdk *client.Client) error { return sdk.Work(playing, client.ConsumeOptions{}, demoModel) })
	start(identity.Tool, func(sdk *client.Client) error { return sdk.RunTools(playing, client.ConsumeOptions{}, demoTool) })
	start(identity.Ops, func(sdk *client.Client) error {
		token, err := target.localToken(admin.Grant{User: "ayu", Roles: []string{"customer"}, Locale: "en"})
		if err != nil {
			return err
		}
		talk := &conversation{
			user: "ayu", session: events.DefaultSession, sender: sdk.WithTokenSource(token), printer: printer,
			patience: 10 * time.Second, slow: "this machine is busy",
		}
		if err := playDemo(playing, sdk, talk); err != nil {
			return err
		}
		finish()
		return nil
	})
	return group.Wait()
}

func playDemo(ctx context.Context, observer *client.Client, talk *conversation) error {
	stop, err := talk.listen(ctx, observer, nil)
	if err != nil {
		return err
	}
	defer stop()
	talk.printer.caption("A support chat through a real broker and processor, with a scripted model.")
	for i, scene := range demoScenes {
		talk.printer.caption(scene.caption)
		if scene.afterIdle {
			if _, err := talk.printUntil(ctx, func(e *events.Event) bool { return e.Type == events.Closed }); err != nil {
				return err
			}
		}
		talk.printer.line("", styleBold, talk.user, scene.user)
		turn := client.UserTurn(talk.session, scene.user)
		turn.Metadata = fmt.Appendf(nil, `{"scene":%d}`, i)
		id, err := talk.send(ctx, turn)
		if err == nil {
			err = talk.printOutcome(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	talk.printer.caption("Next, with a model of your own: turnfold serve, turnfold worker and turnfold chat.")
	return nil
}
