package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/internal/lab"
)

func init() {
	register("wait-writes", "200 rounds of: install a webhook in a random order, wait, write at once", waitThenWrite)
}

func waitThenWrite(ctx context.Context, b *bench) error {
	const rounds, sideBySide = 200, 4
	b.progress("playing %d rounds", rounds)
	var afterPlumb, afterKubectl atomic.Int32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for round := range rounds {
		group.Go(func() error {
			writes, err := b.playRound(ctx, round)
			if err != nil {
				return fmt.Errorf("round %d: %w", round, err)
			}
			if writes.afterPlumb != nil {
				afterPlumb.Add(1)
				fmt.Fprintf(os.Stderr, "round %d, after plumb wait: %v\n", round, writes.afterPlumb)
			}
			if writes.afterKubectl != nil {
				afterKubectl.Add(1)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	atMost("failed writes after plumb wait", float64(afterPlumb.Load()), 0, count)
	note("failed writes after kubectl wait --for=condition=Ready pod", count.of(float64(afterKubectl.Load())))
	return nil
}

// failures are the errors of what a round tried after each command.
type failures struct{ afterPlumb, afterKubectl error }

// playRound applies a webhook's objects, and starts both commands while its pods start.
func (b *bench) playRound(ctx context.Context, round int) (outcome failures, _ error) {
	random := rand.New(rand.NewPCG(uint64(round), 0))
	app := b.NewApp(fmt.Sprintf("round-%d", round), []lab.Kind{lab.Validating, lab.Mutating}[random.IntN(2)])
	app.Webhooks[0].TimeoutSeconds = new(int32(2))
	if random.IntN(2) == 1 {
		app.AddReplica()
	}
	apply := []step{app.CreateService, app.CreateReferrer}
	for _, replica := range app.Replicas {
		replica.Stopped = true
		lab.MarkReady(replica.Pod, false)
		apply = append(apply, replica.Create)
	}
	random.Shuffle(len(apply), func(i, j int) { apply[i], apply[j] = apply[j], apply[i] })
	if err := inOrder(ctx, apply...); err != nil {
		return outcome, err
	}

	group, running := errgroup.WithContext(ctx)
	thenWrite := func(w *waiting, write *error) {
		group.Go(func() error {
			_, err := w.result()
			if err == nil {
				*write = app.Call(running)
			}
			return err
		})
	}
	thenWrite(b.plumbWait(running, app), &outcome.afterPlumb)
	thenWrite(background(b.Laptop(running, "kubectl", "wait", "--for=condition=Ready", "pod", "--all", "-n", app.Name, "--timeout=2m")), &outcome.afterKubectl)
	for _, replica := range app.Replicas {
		startUp := time.Duration(random.IntN(1000)) * time.Millisecond
		group.Go(func() error {
			time.Sleep(startUp)
			// The readiness probe is truthful: the port opens first.
			return inOrder(running, replica.Start, setReady(replica))
		})
	}
	if err := group.Wait(); err != nil {
		return outcome, err
	}
	return outcome, app.Remove(ctx)
}

func setReady(replica *lab.Replica) step {
	return func(ctx context.Context) error { return replica.SetReady(ctx, true) }
}
