package kube

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"runtime"
)

const (
	// maxQueuedWrites is how far writers may be ahead of the network.
	maxQueuedWrites = 1024
	// batchSize is the most that one TLS record holds.
	batchSize = 16 << 10
)

// batchedStream sends writes that come close together as one. SPDY writes each frame in three pieces, and the API server
// and the node pass every piece on by itself, which costs them more than a small request does.
type batchedStream struct {
	io.ReadWriteCloser
	queue chan []byte
	// stopped is closed when nothing more will be sent.
	stopped chan struct{}
}

// batchWrites sends until ctx ends, and then drops what is queued. A write that fails closes the stream.
func batchWrites(ctx context.Context, stream io.ReadWriteCloser) io.ReadWriteCloser {
	b := &batchedStream{ReadWriteCloser: stream, queue: make(chan []byte, maxQueuedWrites), stopped: make(chan struct{})}
	go func() {
		defer close(b.stopped)
		if err := b.send(ctx); err != nil {
			_ = stream.Close()
		}
	}()
	return b
}

func (b *batchedStream) Write(p []byte) (int, error) {
	select {
	case b.queue <- bytes.Clone(p):
		return len(p), nil
	case <-b.stopped:
		return 0, net.ErrClosed
	}
}

func (b *batchedStream) send(ctx context.Context) error {
	batch := bufio.NewWriterSize(b.ReadWriteCloser, batchSize)
	for {
		select {
		case <-ctx.Done():
			return nil
		case piece := <-b.queue:
			// An error stays in the batch, and Flush returns it.
			_, _ = batch.Write(piece)
		}
		if len(b.queue) == 0 {
			// Writers that are ready to run get the chance to join this batch.
			runtime.Gosched()
		}
		if len(b.queue) > 0 {
			continue
		}
		if err := batch.Flush(); err != nil {
			return err
		}
	}
}
