package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
)

// progressEvery is how often an import reports where there is no progress bar.
const progressEvery = 5 * time.Second

type importCmd struct {
	operatorFlags
	File     string        `arg:"" env:"-" help:"Conversations as JSON Lines or one JSON array; - is standard input."`
	User     string        `placeholder:"ID" env:"-" help:"The user of the conversations that have no userId."`
	Timezone string        `placeholder:"NAME" help:"The zone of times that have none, such as Asia/Jakarta or UTC."`
	Timeout  time.Duration `default:"2m" help:"How long to wait while the processor answers nothing."`
}

func (c *importCmd) Help() string {
	return `Each conversation has OpenAI, Anthropic, ShareGPT, LangChain or AI SDK messages:

    {"userId":"ayu","sessionId":"s1","messages":[{"role":"user","content":"Halo","time":"2026-01-31T09:30:00Z"}]}

Nothing goes to a model, a tool or a channel. Importing a file again adds only what is new.
The exit code is 1 if a line or a message could not be read, and 2 if nothing could be imported.`
}

func (c *importCmd) Run(ctx context.Context, log zerolog.Logger) (err error) {
	options := admin.ImportOptions{User: c.User, Timeout: c.Timeout}
	if c.Timezone != "" {
		options.Zone, err = time.LoadLocation(c.Timezone)
		if err != nil {
			return exitWith(exitCannotRun, fmt.Errorf("--timezone must be an IANA name such as Asia/Jakarta: %w", err))
		}
	}
	file, size, err := openSized(c.File)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	defer func() { _ = file.Close() }()
	return c.operate(log, func(o *operator) error {
		options.Fault = func(place string, fault *events.Rejection) { o.remark("%s: %s", place, printable(fault.Message)) }
		options.Progress = importProgress(o, size)
		report, err := admin.Import(ctx, o.sdk, file, options)
		if errors.Is(err, admin.ErrUnknownFormat) {
			return exitWith(exitCannotRun, err)
		}
		switch unprinted := printImport(o, report); {
		case err != nil:
			return fmt.Errorf("the import stopped, and running it again completes it: %w", err)
		case unprinted != nil || report.Faults > 0:
			return exitWith(exitFailed, unprinted)
		}
		return nil
	})
}

// openSized opens a file, or standard input for "-". The size is 0 if it is unknown.
func openSized(name string) (file io.ReadCloser, size int64, err error) {
	opened := os.Stdin
	if name != "-" {
		opened, err = os.Open(name)
		if err != nil {
			return nil, 0, err
		}
	}
	info, err := opened.Stat()
	switch {
	case err == nil && info.IsDir():
		return nil, 0, errors.Join(fmt.Errorf("%s is a folder; name a file in it", name), opened.Close())
	case err == nil && info.Mode().IsRegular():
		size = info.Size()
	}
	return opened, size, nil
}

// importProgress draws a bar, or where it cannot, writes a line now and then.
func importProgress(o *operator, size int64) func(read int64) {
	last := time.Now()
	return func(read int64) {
		switch {
		case o.bar.terminal != nil && size > 0:
			o.bar.show(float64(read) / float64(size))
		case time.Since(last) < progressEvery:
		case size > 0:
			last = time.Now()
			o.remark("%d%% of the file is read.", 100*read/size)
		default:
			last = time.Now()
			o.remark("%d MB are read.", read>>20)
		}
	}
}

func printImport(o *operator, r admin.ImportReport) error {
	if o.json {
		return o.printJSON(r)
	}
	err := o.printf("%9d  messages stored", r.Stored)
	for _, line := range []struct {
		count int
		text  string
	}{
		{r.Repeated, "already stored by an earlier import"},
		{r.Expired, "left out: already past retention (retention.historyDays and memoryDays)"},
		{r.Live, "left out: their session is open; import again once it has closed"},
		{r.Skipped, "left out: system messages and blank ones"},
		{r.Faults, "lines or messages could not be imported; each is named above"},
		{r.Unnamed, "conversations name no user, and are stored under users that start with " + admin.UnnamedPrefix + " (see --user)"},
	} {
		if line.count > 0 {
			err = o.printf("%9d  %s", line.count, line.text)
		}
	}
	return err
}
