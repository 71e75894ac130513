package kube

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
)

func TestWritesThatQueueUpAreSentAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		stream := batchWrites(t.Context(), near)
		// The pipe holds the first write back until it is read, as a busy network does.
		piece := make([]byte, 1)
		for _, piece[0] = range []byte("abcd") {
			if _, err := stream.Write(piece); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		for _, want := range []string{"a", "bcd"} {
			got := make([]byte, 8)
			n, err := far.Read(got)
			if err != nil || string(got[:n]) != want {
				t.Fatalf("read %q, %v; want %q", got[:n], err, want)
			}
		}
	})
}

func TestFailedBatchClosesTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		stream := batchWrites(t.Context(), near)
		_ = far.Close()
		_, _ = stream.Write([]byte("a"))
		synctest.Wait()
		if _, err := stream.Read(make([]byte, 1)); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("a read gave %v, so this end is still open", err)
		}
	})
}
