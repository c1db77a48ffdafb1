package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/admin"
)

// runConsoleDemo serves the console on sample conversations until ctx ends.
func runConsoleDemo(ctx context.Context, log zerolog.Logger) error {
	config, err := settings.Parse("demo.yaml", consoleDemoConfig)
	if err != nil {
		return err
	}
	log = log.Hook(zerolog.HookFunc(dropAuditLines))
	options := processor.Options{Settings: config, Log: log, API: processor.APIOptions{Address: "127.0.0.1:0"}}
	return withDemoService(ctx, options, func(_ *processor.Service, target connectFlags) error {
		sdk, err := target.connect(events.PartyOps, log.Level(zerolog.ErrorLevel), events.PartyWorker, events.PartyTool, events.PartyChannel, events.PartyAgent)
		if err != nil {
			return err
		}
		defer sdk.Close()
		group, running := errgroup.WithContext(ctx)
		group.Go(func() error { return sdk.WorkStreaming(running, client.ConsumeOptions{}, sampleModel) })
		group.Go(func() error { return sdk.RunTools(running, client.ConsumeOptions{}, demoTool) })
		group.Go(func() error {
			if err := playSamples(running, sdk); err != nil {
				return err
			}
			return printDemoLink(running, sdk, target)
		})
		err = group.Wait()
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
}

// dropAuditLines keeps the link on the screen. Those lines have no level, so that none can silence them.
func dropAuditLines(line *zerolog.Event, level zerolog.Level, _ string) {
	if level == zerolog.NoLevel {
		line.Discard()
	}
}

func printDemoLink(ctx context.Context, sdk *client.Client, target connectFlags) error {
	both := consoleCmd{Agent: true, Ops: true, Subject: "Dewi", TTL: 12 * time.Hour, operatorFlags: operatorFlags{connectFlags: target}}
	link, err := both.link(ctx, admin.Caller{Conn: sdk.Conn(), Token: sdk.Token})
	if err != nil {
		return err
	}
	_, err = fmt.Printf("The console is open on sample conversations, with a scripted model:\n\n    %s\n\n"+
		"The link signs you in once, as an agent and an operator. For another, run:\n\n    turnfold console --agent --ops --nats %s --dir %s\n\n"+
		"Press Ctrl-C to stop. Nothing is kept.\n", link, target.NATS, target.Dir)
	return err
}

func playSamples(ctx context.Context, sdk *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	settled := make(chan struct{}, 16)
	stop, err := sdk.Listen("", []events.Type{client.AllStored}, func(e *events.Event) {
		if e.Type == events.Reply || e.Type == events.Failed || e.Type == events.ApprovalRequested || e.State == events.StateWaiting && e.Reason != "" {
			select {
			case settled <- struct{}{}:
			default:
			}
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	for i := range samples {
		for _, command := range sampleCommands(i) {
			if err := sdk.Send(ctx, samples[i].user, command); err != nil {
				return err
			}
			if command.Type == events.CommandClose {
				continue
			}
			select {
			case <-settled:
			case <-ctx.Done():
				return errors.New("the sample conversations got no answer; this machine may be too busy")
			}
		}
	}
	return nil
}

func sampleCommands(number int) (commands []events.Command) {
	s := &samples[number]
	for i, turn := range s.turns {
		command := client.UserTurn(s.session, turn.says)
		command.Channel, command.Profile = s.channel, s.profile
		command.Metadata, _ = json.Marshal(samplePlace{number, i}) // numbers always encode
		commands = append(commands, command)
		if turn.agent != "" {
			commands = append(commands, client.HumanTurn(s.session, turn.agent, turn.reply))
		}
	}
	if s.closed {
		commands = append(commands, events.Command{Type: events.CommandClose, SessionID: s.session})
	}
	return commands
}
