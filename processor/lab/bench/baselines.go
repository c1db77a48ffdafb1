package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// echo stands in for all logic: it answers a command with an event of a given size.
func echo(subject string, command, padding []byte) store.Message {
	user := subject[strings.LastIndexByte(subject, '.')+1:]
	_, id, _ := bytes.Cut(command, []byte(`"id":"`))
	id, _, _ = bytes.Cut(id, []byte(`"`))
	kind := events.Reply
	if bytes.Contains(command, []byte(`"role":"user"`)) || bytes.Contains(command, []byte(`"tool_calls":`)) {
		kind = events.Window
	}
	return store.Message{
		Subject: events.DefaultNamespace.Out(kind, events.DefaultChannel, user),
		Data:    fmt.Appendf(make([]byte, 0, len(padding)+64), `{"userId":%q,"causeId":%q,"content":"%s"}`, user, id, padding),
	}
}

func padding(size int) []byte { return bytes.Repeat([]byte("x"), size) }

// perPartition makes a system of a loop that runs until its context ends.
func perPartition(loop func(ctx context.Context, r *rig, subjects store.Subjects) error) system {
	return func(ctx context.Context, r *rig) (func() error, error) {
		ctx, cancel := context.WithCancel(ctx)
		var group errgroup.Group
		for index := range r.settings.Processor.Partitions {
			group.Go(func() error {
				if err := loop(ctx, r, store.Names{}.Partition(index)); ctx.Err() == nil {
					r.note(err)
				}
				return nil
			})
		}
		return func() error { cancel(); return group.Wait() }, nil
	}
}

// textbook is the usual JetStream processor: for each message a KV get, a publish,
// a KV update and an ack. The state is as large as the event.
func textbook(size sizes) system {
	filler := padding(size.event)
	return perPartition(func(ctx context.Context, r *rig, subjects store.Subjects) error {
		js, err := jetstream.New(r.conn)
		if err != nil {
			return err
		}
		kv, err := js.KeyValue(ctx, events.DefaultNamespace.Stream("SESSIONS"))
		if err != nil {
			return err
		}
		consumer, err := js.CreateConsumer(ctx, r.streams.Inbox.Name(), jetstream.ConsumerConfig{
			Durable: strings.ReplaceAll(subjects.Inbox, ".", "_"), FilterSubject: subjects.Inbox + "*", AckWait: stallLimit,
		})
		if err != nil {
			return err
		}
		msgs, err := consumer.Messages()
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, msgs.Stop)()
		for err == nil {
			var m jetstream.Msg
			m, err = msgs.Next()
			if err == nil {
				err = handleOne(ctx, js, kv, m, filler)
			}
		}
		return err
	})
}

func handleOne(ctx context.Context, js jetstream.JetStream, kv jetstream.KeyValue, m jetstream.Msg, filler []byte) error {
	var revision uint64
	if entry, err := kv.Get(ctx, m.Subject()); err == nil {
		revision = entry.Revision()
	} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
		return err
	}
	event := echo(m.Subject(), m.Data(), filler)
	if _, err := js.Publish(ctx, event.Subject, event.Data); err != nil {
		return err
	}
	if _, err := kv.Update(ctx, m.Subject(), filler, revision); err != nil {
		return err
	}
	return m.Ack()
}

// ceiling is Turnfold's commit path alone: a journal message, then a fenced batch of events.
func ceiling(size sizes) system {
	filler := padding(size.event)
	run := max(1, min(store.MaxBatch-1, 900<<10/max(size.entry, 1)))
	entries := padding(run * size.entry)
	return perPartition(func(ctx context.Context, r *rig, subjects store.Subjects) error {
		cursor, err := store.Claim(ctx, r.streams.Events, subjects.Cursor, 1)
		if err != nil {
			return err
		}
		waiting := make(chan store.Message, run)
		go func() {
			defer close(waiting)
			_ = r.streams.Inbox.Follow(ctx, subjects.Inbox+"*", 1, func(m store.Message, _ uint64) error {
				select {
				case waiting <- echo(m.Subject, m.Data, filler):
				case <-ctx.Done():
				}
				return ctx.Err()
			})
		}()
		head := store.Guard{Subject: subjects.Journal}
		for first := range waiting {
			batch := []store.Message{first}
			for len(batch) < run && len(waiting) > 0 {
				batch = append(batch, <-waiting)
			}
			head.Seq, err = r.streams.Journal.Append(ctx, head, store.Message{Subject: head.Subject, Data: entries[:len(batch)*size.entry]})
			if err != nil {
				return err
			}
			if err := cursor.Put(ctx, batch...); err != nil {
				return err
			}
		}
		return errors.New("the inbox's delivery ended")
	})
}
