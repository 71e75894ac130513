package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/kubeplumb/plumb/internal/lab"
)

// waiting is a command that runs on the laptop while the cluster changes.
type waiting struct {
	// ended is closed when at and err are set.
	ended chan struct{}
	at    time.Time
	err   error
}

func background(cmd *exec.Cmd) *waiting {
	w := &waiting{ended: make(chan struct{})}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	go func() {
		defer close(w.ended)
		err := cmd.Run()
		if w.at = time.Now(); err != nil {
			w.err = fmt.Errorf("%s: %w\n%s", cmd, err, &output)
		}
	}()
	return w
}

// plumbWait starts to wait for an app's referrer.
func (b *bench) plumbWait(ctx context.Context, app *lab.App) *waiting {
	return background(b.Laptop(ctx, b.built("plumb"), "wait", string(app.Kind)+"/"+app.Name, "-n", app.Name, "--timeout=2m"))
}

// result blocks until the command has ended, and returns when that was.
func (w *waiting) result() (time.Time, error) {
	<-w.ended
	return w.at, w.err
}

// step is one change to the cluster.
type step func(context.Context) error

func inOrder(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
